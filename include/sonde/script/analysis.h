// The built-in analyses of `sonde script`. Each lib/script/analyses/NAME.cpp defines `AnalysisInfo NAME_analysis()`,
// and the build finds it by name.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "sonde/base/console.h"
#include "sonde/base/options.h"
#include "sonde/base/output.h"
#include "sonde/record/live_run.h"
#include "sonde/replay/replay.h"
#include "sonde/script/traced_stack.h"
#include "sonde/tracefs/format.h"

namespace sonde::script {

class Analysis : public replay::Consumer {
 public:
  // How to record for it, to a file or live: its events, which the user's options then add to; any options of its
  // own; and whatever depends on the user's.
  virtual void ask_for_events(record::RecorderOptions& /*recorder*/) const {}
  virtual void declare_recording(OptionTable& /*options*/) {}
  virtual Status settle_recording(record::RecorderOptions& /*recorder*/, bool /*has_command*/) const { return {}; }

  virtual void declare(OptionTable& /*options*/) {}
  // For one that learns of a thread from other threads' samples, and so applies the replay's thread filters itself.
  virtual bool needs_every_thread() const { return false; }
  // Called before anything is recorded or read, so that a usage error costs nothing.
  virtual Status take_operands(const std::vector<std::string>& operands) = 0;
  // Fails where the recording lacks the events. `replay` lasts until after print().
  virtual Status begin(replay::Replay& replay) = 0;
  virtual Status print(Output& out) = 0;

  // For one that shows stacks: it counts each here.
  UnnamedTally unnamed;
};

struct AnalysisInfo {
  std::string_view name;
  std::string_view operands;  // "[comm|pid]"
  std::string_view summary;
  std::unique_ptr<Analysis> (*create)();
};

template <typename T>
std::unique_ptr<Analysis> create_analysis() {
  return std::make_unique<T>();
}

std::vector<AnalysisInfo> all_analyses();
Result<AnalysisInfo> find_analysis(std::string_view name);

// Streams a capture of the command, or of the options' other target, through the analysis, which is then ready to
// print.
Result<record::LiveRun> run_live(Analysis& analysis, record::RecorderOptions recorder, replay::ReplayOptions replay,
                                 const std::vector<std::string>& command, const Console& console);

// For tracepoints that can fire hundreds of thousands of times a second.
constexpr uint64_t kBusyTracepointRingBytes = uint64_t{4} << 20;

// A tracepoint of the recording, by its "system:name".
struct RecordedTracepoint {
  // A field of one of its samples: 0 or "" where it has none of that name.
  uint64_t number(std::string_view field, const replay::Sample& sample) const;
  std::string_view text(std::string_view field, const replay::Sample& sample) const;

  uint32_t event;
  const tracefs::EventFormat* format;
};
std::optional<RecordedTracepoint> find_tracepoint(replay::Replay& replay, std::string_view name);

// The optional operand that most analyses take: a process id, or else a command name.
class ProcessChoice {
 public:
  Status take(const std::vector<std::string>& operands);
  bool chosen() const { return !text_.empty(); }
  bool admits(int32_t pid, int32_t tid, std::string_view comm) const {
    return !chosen() || (id_ ? pid == *id_ || tid == *id_ : comm == text_);
  }

 private:
  std::string text_;
  std::optional<int32_t> id_;
};

}  // namespace sonde::script
