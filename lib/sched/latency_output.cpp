#include "sonde/base/escape.h"
#include "sonde/base/text.h"
#include "sonde/sched/latency.h"

namespace sonde::sched {
namespace {

double in_millis(uint64_t nanos) { return static_cast<double>(nanos) / kNanosPerMilli; }

std::string cause_text(const std::optional<script::Waker>& waker) {
  using enum script::Waker::Kind;
  if (!waker) return "after it was preempted";
  if (waker->kind == kThread) return fmt::format("after {}:{} woke it", printable(waker->name), waker->tid);
  if (waker->kind == kUnknown) return "after it was woken";
  return waker->kind == kInterrupt ? "after an interrupt woke it" : "after a soft interrupt woke it";
}

}  // namespace

void Latency::print_end() {
  constexpr size_t kWideRule = 139, kMiddleRule = 113, kShortRule = 51;
  const auto print_rule = [this](size_t length) { out_.print(" {}\n", std::string(length, '-')); };
  out_.write("\n");
  print_rule(kWideRule);
  out_.write(
      "  Task                  |   Runtime ms  |  Count   | Avg delay ms    | Max delay ms    | Max delay start     "
      "      | Max delay end          |\n");
  print_rule(kWideRule);
  uint64_t runtime = 0, count = 0;
  for (const Row* row : rows()) {
    const script::DelayTotals& delays = row->delays;
    const std::string task = row->thread_count > 1 ? fmt::format("{}:({}) ", printable(row->name), row->thread_count)
                                                   : fmt::format("{}:{} ", printable(row->name), row->tids.front());
    out_.print(
        "  {:<22}|{:11.3f} ms |{:9} | avg:{:8.3f} ms | max:{:8.3f} ms | max start: {:>12} s | max end: {:>12} s\n",
        task, in_millis(row->runtime), delays.count, in_millis(delays.mean()), in_millis(delays.longest),
        seconds_text(delays.longest_at), seconds_text(delays.longest_at + delays.longest));
    runtime += row->runtime;
    count += delays.count;
  }
  print_rule(kMiddleRule);
  out_.print("  TOTAL:                |{:11.3f} ms |{:9} |\n", in_millis(runtime), count);
  print_rule(kShortRule);
  out_.write("\n");
  if (!worst_.empty()) out_.write("  Worst delays:\n\n");
  for (const auto& [length, worst] : worst_) print_worst(worst);
}

void Latency::print_worst(const WorstDelay& worst) {
  constexpr size_t kMostRivals = 5;
  out_.print("  {}:{} waited {:.3f} ms for CPU {}, from {} s, {}\n", printable(worst.name), worst.tid,
             in_millis(worst.length()), worst.cpu, seconds_text(worst.delay.start), cause_text(worst.delay.waker));
  if (!worst.stack.empty()) out_.print("    in {}\n", stack_text(worst.stack));
  const auto print_share = [this](uint64_t nanos, std::string_view what) {
    out_.print("    {:9.3f} ms  {}\n", in_millis(nanos), what);
  };
  const size_t shown = std::min(worst.rivals.size(), kMostRivals);
  for (const Rival& rival : std::span(worst.rivals).first(shown))
    print_share(rival.nanos,
                rival.tid == 0 ? "the CPU was idle" : fmt::format("{}:{} ran", printable(rival.name), rival.tid));
  uint64_t rest = 0;
  for (const Rival& rival : std::span(worst.rivals).subspan(shown)) rest += rival.nanos;
  if (rest != 0) print_share(rest, fmt::format("{} more ran", worst.rivals.size() - shown));
  if (worst.unexplained() >= kNanosPerMicro)
    print_share(worst.unexplained(), "other tasks ran, whose turns are not known");
  out_.write("\n");
}

void Latency::write_json_end() {
  json_.begin_object().key("tasks").begin_array();
  for (const Row* row : rows()) {
    json_.begin_object().field("comm", row->name).field("thread_count", row->thread_count).key("tids").begin_array();
    for (const int32_t tid : row->tids) json_.value(tid);
    json_.end_array().field("runtime_ns", row->runtime).field("count", row->delays.count);
    json_.field("total_delay_ns", row->delays.total).field("avg_delay_ns", row->delays.mean());
    json_.field("max_delay_ns", row->delays.longest).field("max_delay_start_ns", row->delays.longest_at).end_object();
  }
  json_.end_array().key("worst").begin_array();
  for (const auto& [length, worst] : worst_) write_worst(worst);
  json_.end_array();
}

void Latency::write_worst(const WorstDelay& worst) {
  json_.begin_object().field("comm", worst.name).field("tid", worst.tid).field("cpu", worst.cpu);
  json_.field("start_ns", worst.delay.start).field("delay_ns", worst.length());
  json_.field("cause", worst.delay.waker ? "wakeup" : "preemption");
  if (worst.delay.waker) write_waker(*worst.delay.waker);
  write_stack(worst.stack);
  json_.key("ran_instead").begin_array();
  for (const Rival& rival : worst.rivals)
    json_.begin_object().field("comm", rival.name).field("tid", rival.tid).field("ns", rival.nanos).end_object();
  json_.end_array().field("unexplained_ns", worst.unexplained()).end_object();
}

}  // namespace sonde::sched
