// What `sonde sched latency` and `sonde sched timehist` have in common.
#pragma once

#include "sonde/base/json.h"
#include "sonde/replay/shortcomings.h"
#include "sonde/script/schedule.h"
#include "sonde/script/traced_stack.h"

namespace sonde::sched {

struct ViewOptions {
  std::vector<int> cpus;  // empty for all
  replay::TimeRange time;
  bool json = false;
  bool only_recorded = false;
  bool stacks = true, inlined = false;
  size_t most_frames = SIZE_MAX;

  bool admits_cpu(int cpu) const { return cpus.empty() || std::ranges::count(cpus, cpu) != 0; }
  bool admits(int cpu, uint64_t when) const { return admits_cpu(cpu) && when >= time.first && when <= time.last; }
};

// After begin(), call start(), play the recording into it, and call finish().
class View : public script::Schedule {
 public:
  View(ViewOptions options, Output& out)
      : Schedule(options.only_recorded), options_(std::move(options)), out_(out), json_(out) {}

  virtual void start() {}
  // `known` says what the recording lacks. Returns that, and what else the result does.
  std::vector<Notice> finish(std::vector<Notice> known);
  bool wants_more() const override { return !out_.failed(); }

 protected:
  using Frames = std::vector<replay::FrameId>;

  virtual void print_end() = 0;
  // Opens the one object, if start() has not, and leaves it open.
  virtual void write_json_end() = 0;

  // Where a thread left its CPU, innermost first and without the scheduler's own frames. Empty without stacks.
  void collect_stack(const replay::Sample& sample, Frames& frames);
  // "do_nanosleep <- hrtimer_nanosleep".
  std::string stack_text(const Frames& frames) const;
  void write_stack(const Frames& frames);
  void write_waker(const script::Waker& waker);

  const ViewOptions options_;
  Output& out_;
  JsonWriter json_;

 private:
  script::UnnamedTally unnamed_;
};

// Seconds with six decimals, and milliseconds with three. Both are cut and not rounded, as in perf.
std::string seconds_text(uint64_t nanos);
std::string millis_text(uint64_t nanos);

}  // namespace sonde::sched
