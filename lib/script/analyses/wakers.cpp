// Who ended each sleep: the time off the CPU, by the stack that slept and the stack that woke it.
#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <map>

#include "sonde/base/escape.h"
#include "sonde/base/json.h"
#include "sonde/base/text.h"
#include "sonde/bpf/interrupt_flags.h"
#include "sonde/bpf/waits.h"
#include "sonde/script/analysis.h"
#include "sonde/script/traced_stack.h"

namespace sonde::script {
namespace {

struct WaitParty {
  enum class Kind { kUnknown, kThread, kUntracedThread, kInterrupt };

  auto operator<=>(const WaitParty&) const = default;

  Kind kind = Kind::kUnknown;
  std::string comm;
  std::vector<replay::FunctionId> stack;  // the user's frames where there are any, leaf first
};

struct SleepTotals {
  uint64_t count = 0, nanos = 0, longest = 0;
};

class Wakers : public Analysis {
 public:
  void ask_for_events(record::RecorderOptions& recorder) const override {
    recorder.off_cpu = true;
    recorder.keeps_wakers = true;
  }

  void declare(OptionTable& options) override {
    options.number({0, "top", "N", "print only the first N rows (default: 20, and all in JSON)"}, top_);
    options.flag({0, "json", "", "print JSON, with whole stacks"}, json_);
  }

  bool needs_every_thread() const override { return true; }

  Status take_operands(const std::vector<std::string>& operands) override { return choice_.take(operands); }

  Status begin(replay::Replay& replay) override {
    replay_ = &replay;
    waker_ = find_tracepoint(replay, bpf::kWakerName);
    if (waker_) return {};
    return fail("this recording has no wakers").with_hint("record with 'sonde script record wakers', or with --wakers");
  }

  void on_sample(const replay::Sample& sample) override {
    if (sample.event == waker_->event) return take_waker(sample);
    const bool waits_for_cpu = sample.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
    if (replay_->setting().events[sample.event].off_cpu && !waits_for_cpu) take_sleep(sample);
  }

  void on_record(perfdata::Record record, const replay::Sample& /*when*/) override {
    const auto task = record.type() == PERF_RECORD_EXIT ? perfdata::decode_task(record) : std::nullopt;
    if (!task) return;
    end_sleep(task->tid, {});
    wakings_.erase(task->tid);
  }

  Status print(Output& out) override {
    while (!sleeps_.empty()) end_sleep(sleeps_.begin()->first, {});
    std::vector<Row> rows(totals_.begin(), totals_.end());
    std::ranges::stable_sort(rows, std::greater(), [](const Row& row) { return row.second.nanos; });
    if (json_)
      print_json(rows, out);
    else
      print_text(rows, out);
    return {};
  }

 private:
  using Row = std::pair<std::pair<WaitParty, WaitParty>, SleepTotals>;  // by the sleeper and the waker

  struct Waking {
    uint64_t time;
    WaitParty waker;
  };

  // A long one comes as several samples.
  struct Sleep {
    WaitParty sleeper;
    uint64_t since, until;
  };

  static constexpr size_t kAsUsual = 0;

  // Those that say what the thread was doing: the user's, or else the kernel's below the scheduler's.
  std::vector<replay::FunctionId> telling_frames(std::span<const replay::FrameId> stack) {
    const replay::Frames& frames = replay_->frames();
    const auto says_nothing = [&](replay::FrameId frame) {
      constexpr std::string_view kParts[] = {"[sleeping]", "schedule", "wake_up", "wake_function", "ttwu"};
      const std::string& name = frames.function_of(frame).name;
      return std::ranges::any_of(kParts, [&](std::string_view part) { return name.find(part) != name.npos; });
    };
    auto first = std::ranges::find_if(stack, [&](replay::FrameId frame) { return !frames[frame].kernel; });
    if (first == stack.end()) first = std::ranges::find_if_not(stack, says_nothing);
    unnamed.count(frames, {first, stack.end()});
    return functions_of(frames, {first, stack.end()});
  }

  // The kernel's frames, where they are an interrupt's. A soft one is the thread's own where it sends to loopback,
  // which only their names can tell.
  std::optional<std::span<const replay::FrameId>> interrupt_of(const replay::Sample& sample) {
    const replay::Frames& frames = replay_->frames();
    const std::span<const replay::FrameId> stack = traced_stack(*replay_, sample, StackPart::kKernel);
    if (const auto inside = frames_in_interrupt(frames, stack)) return inside;
    const bool has_names = !stack.empty() && frames.function_of(stack.back()).resolved();
    const uint64_t certain = has_names ? kInInterrupt : kInInterrupt | kInSoftInterrupt;
    return waker_->number("common_flags", sample) & certain ? std::optional(stack) : std::nullopt;
  }

  void take_waker(const replay::Sample& sample) {
    using Kind = WaitParty::Kind;
    const bool is_traced = waker_->number("is_traced", sample);
    WaitParty waker{is_traced ? Kind::kThread : Kind::kUntracedThread, std::string(waker_->text("waker_comm", sample))};
    if (const auto interrupt = interrupt_of(sample))
      waker = {Kind::kInterrupt, "", telling_frames(*interrupt)};
    else
      waker.stack = telling_frames(traced_stack(*replay_, sample, is_traced ? StackPart::kWhole : StackPart::kKernel));
    wakings_[static_cast<int32_t>(waker_->number("woken_pid", sample))] = {sample.time, std::move(waker)};
  }

  void take_sleep(const replay::Sample& sample) {
    const std::string_view comm = sample.thread->name;
    if (!choice_.admits(sample.pid, sample.tid, comm)) return;
    if (!replay_->options().filter.admits_thread(sample.pid, sample.tid, comm)) return;
    const uint64_t since = sample.time - sample.period;
    if (const auto earlier = sleeps_.find(sample.tid); earlier != sleeps_.end() && earlier->second.until != since)
      end_sleep(sample.tid, {});
    const auto [entry, is_new] = sleeps_.try_emplace(sample.tid);
    Sleep& sleep = entry->second;
    if (is_new)
      sleep = {{WaitParty::Kind::kThread, std::string(comm), telling_frames(replay_->stack(sample).frames)}, since};
    sleep.until = sample.time;
    // A thread can be woken while it is still on its way to sleep, but one that was woken long before never slept then.
    constexpr uint64_t kLongestWayToSleep = 100 * kNanosPerMicro;
    const auto waking = wakings_.extract(sample.tid);
    if (waking && waking.mapped().time + kLongestWayToSleep >= sleep.since)
      end_sleep(sample.tid, waking.mapped().waker);
  }

  void end_sleep(int32_t tid, const WaitParty& waker) {
    const auto sleep = sleeps_.extract(tid);
    if (!sleep) return;
    const uint64_t nanos = sleep.mapped().until - sleep.mapped().since;
    SleepTotals& totals = totals_[{sleep.mapped().sleeper, waker}];
    ++totals.count;
    totals.nanos += nanos;
    totals.longest = std::max(totals.longest, nanos);
    all_nanos_ += nanos;
  }

  std::string party_text(const WaitParty& party) const {
    constexpr size_t kFramesShown = 8;
    if (party.kind == WaitParty::Kind::kUnknown) return "nobody, as far as the recording goes";
    std::string text = party.kind == WaitParty::Kind::kInterrupt ? "an interrupt" : party.comm;
    if (party.kind == WaitParty::Kind::kUntracedThread) text += " (not recorded)";
    for (size_t index = 0; index < std::min(party.stack.size(), kFramesShown); ++index)
      text += (index == 0 ? " in " : " < ") + replay_->frames().function(party.stack[index]).name;
    return printable(party.stack.size() > kFramesShown ? text + " < ..." : text);
  }

  void print_text(std::span<const Row> rows, Output& out) const {
    constexpr size_t kUsualRows = 20;
    const size_t shown = std::min(rows.size(), top_ == kAsUsual ? kUsualRows : top_);
    out.print("# Who ended each sleep\n#\n# {:>6} {:>12} {:>8} {:>12}\n", "Share", "Time ms", "Sleeps", "Longest ms");
    for (const auto& [parties, totals] : rows.first(shown)) {
      const auto nanos = static_cast<double>(totals.nanos);
      out.print(" {:6.2f}% {:12.3f} {:8} {:12.3f}  {}\n{:>45}woken by {}\n",
                100 * nanos / static_cast<double>(all_nanos_), nanos / kNanosPerMilli, totals.count,
                static_cast<double>(totals.longest) / kNanosPerMilli, party_text(parties.first), "",
                party_text(parties.second));
    }
    if (shown < rows.size()) out.print("# and {} more: see 'sonde script report wakers --top'\n", rows.size() - shown);
  }

  void write_party(const WaitParty& party, JsonWriter& json) const {
    constexpr std::string_view kKinds[] = {"unknown", "thread", "untraced", "interrupt"};
    json.begin_object().field("kind", kKinds[static_cast<size_t>(party.kind)]).field("comm", party.comm);
    json.key("stack").begin_array();
    for (const replay::FunctionId function : party.stack) json.value(replay_->frames().function(function).name);
    json.end_array().end_object();
  }

  void print_json(std::span<const Row> rows, Output& out) const {
    JsonWriter json(out);
    json.begin_object().field("lost", replay_->losses().lost).field("total_ns", all_nanos_).key("rows").begin_array();
    for (const auto& [parties, totals] : top_ == kAsUsual ? rows : rows.first(std::min(rows.size(), top_))) {
      json.begin_object().field("sleeps", totals.count).field("total_ns", totals.nanos).field("max_ns", totals.longest);
      write_party(parties.first, json.key("sleeper"));
      write_party(parties.second, json.key("waker"));
      json.end_object();
    }
    json.end_array().end_object();
    out.write("\n");
  }

  ProcessChoice choice_;
  size_t top_ = kAsUsual;
  bool json_ = false;
  replay::Replay* replay_ = nullptr;
  std::optional<RecordedTracepoint> waker_;
  absl::flat_hash_map<int32_t, Waking> wakings_;  // by the thread that is woken
  absl::flat_hash_map<int32_t, Sleep> sleeps_;
  std::map<Row::first_type, SleepTotals> totals_;
  uint64_t all_nanos_ = 0;
};

}  // namespace

AnalysisInfo wakers_analysis() {
  return {"wakers", "[comm|pid]", "sleeps, by the stack that slept and the one that woke it", create_analysis<Wakers>};
}

}  // namespace sonde::script
