#include "sonde/sched/view.h"

#include <algorithm>

#include "sonde/base/escape.h"
#include "sonde/base/text.h"
#include "sonde/timeline/perf_import.h"

namespace sonde::sched {

std::string seconds_text(uint64_t nanos) {
  return fmt::format("{}.{:06}", nanos / kNanosPerSecond, nanos % kNanosPerSecond / kNanosPerMicro);
}

std::string millis_text(uint64_t nanos) {
  return fmt::format("{}.{:03}", nanos / kNanosPerMilli, nanos % kNanosPerMilli / kNanosPerMicro);
}

std::vector<Notice> View::finish(std::vector<Notice> known) {
  end_threads();
  for (Notice& notice : notices()) known.push_back(std::move(notice));
  const std::vector<replay::UnnamedCode> unnamed = unnamed_.code();
  replay::add_unnamed_code(unnamed, known);
  if (!options_.json) {
    print_end();
    return known;
  }
  write_json_end();
  json_.field("unmeasured_delays", unmeasured_delays()).field("delays_from_account", delays_from_account());
  replay::write_shortcomings_json(replay().losses(), unnamed, known, json_);
  json_.end_object();
  out_.write("\n");
  return known;
}

void View::collect_stack(const replay::Sample& sample, Frames& frames) {
  frames.clear();
  if (!options_.stacks || !has_stacks()) return;
  timeline::collect_frames(replay(), sample, options_.inlined, frames);
  const auto is_scheduler = [this](replay::FrameId frame) {
    const std::string& name = replay().frames().function_of(frame).name;
    return replay().frames()[frame].kernel &&
           (name == "schedule" || name == "__schedule" || name == "preempt_schedule");
  };
  // Whatever it calls is only there to record the switch.
  frames.erase(std::ranges::find_if(frames, is_scheduler), frames.end());
  std::ranges::reverse(frames);
  frames.resize(std::min(frames.size(), options_.most_frames));
  unnamed_.count(replay().frames(), frames);
}

std::string View::stack_text(const Frames& frames) const {
  std::string text;
  for (const replay::FrameId frame : frames) {
    if (!text.empty()) text += " <- ";
    const replay::Function& function = replay().frames().function_of(frame);
    text += printable(function.name);
    if (!function.resolved()) text += fmt::format(" ({})", printable(function.object->name()));
  }
  return text;
}

void View::write_stack(const Frames& frames) {
  if (frames.empty()) return;
  json_.key("stack").begin_array();
  for (const replay::FrameId frame : frames) json_.value(replay().frames().function_of(frame).name);
  json_.end_array();
}

void View::write_waker(const script::Waker& waker) {
  constexpr std::string_view kKinds[] = {"unknown", "thread", "interrupt", "softirq"};
  json_.key("waker").begin_object().field("kind", kKinds[static_cast<size_t>(waker.kind)]);
  if (waker.kind == script::Waker::Kind::kThread) json_.field("comm", waker.name).field("tid", waker.tid);
  json_.end_object();
}

}  // namespace sonde::sched
