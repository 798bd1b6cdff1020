// The counting. latency_output.cpp shows it.
#include "sonde/sched/latency.h"

#include <algorithm>

#include "sonde/base/text.h"

namespace sonde::sched {

Result<std::vector<SortKey>> parse_sort_keys(std::string_view text) {
  constexpr std::string_view kNames[] = {"avg", "max", "switch", "runtime", "pid"};  // as in SortKey
  constexpr const char* kAdvice = "the keys are avg, max, switch, runtime and pid";
  std::vector<SortKey> keys;
  for (const std::string_view piece : split(text, ','))
    for (const std::string_view word : split(piece, ' ')) {
      const auto* const found = std::ranges::find(kNames, word);
      if (found == std::end(kNames)) return fail("'{}' is no key", word).with_hint(kAdvice);
      keys.push_back(static_cast<SortKey>(found - kNames));
    }
  if (keys.empty()) return fail("the list is empty").with_hint(kAdvice);
  return keys;
}

void Latency::on_switch(const replay::Sample& sample, const script::SwitchEvent& event) {
  if (latency_.worst != 0) history_.add(sample.cpu, sample.time, event);
}

void Latency::on_run(const replay::Sample& end, const script::ScheduledThread& thread,
                     const script::SwitchEvent& /*event*/) {
  if (thread.tid != 0 && latency_.worst != 0) collect_stack(end, figures_[thread.tid].stack);
}

void Latency::on_delay(const script::ScheduledThread& thread, int32_t cpu) {
  const script::Delay& delay = thread.delay;
  if (!options_.admits(cpu, delay.end)) return;
  Figures& figures = figures_[thread.tid];
  figures.delays.add(delay);
  const uint64_t length = delay.end - delay.start;
  if (worst_.size() == latency_.worst) {
    if (worst_.empty() || length <= worst_.rbegin()->first) return;
    worst_.erase(std::prev(worst_.end()));
  }
  worst_.emplace(length, WorstDelay{thread.name, thread.tid, cpu, delay, history_.rivals_during(delay), figures.stack});
}

// perf counts it as a delay of no length, and the kernel too counts one.
void Latency::on_first_arrival(const replay::Sample& sample, const script::ScheduledThread& thread) {
  if (options_.admits(sample.cpu, sample.time)) figures_[thread.tid].delays.add(script::Delay());
}

void Latency::on_runtime(const replay::Sample& sample, const script::ScheduledThread& thread, uint64_t nanos) {
  // Another CPU may be the one that brings a thread's time up to date.
  if (options_.admits(thread.cpu.value_or(sample.cpu), sample.time)) figures_[thread.tid].runtime += nanos;
}

void Latency::on_loss(const replay::Sample& /*when*/, uint64_t /*count*/) { history_.forget_present(); }

void Latency::on_end(const script::ScheduledThread& thread) {
  const auto figures = figures_.extract(thread.tid);
  if (!figures) return;
  Row& row =
      latency_.by_thread ? ended_.row({thread.name, thread.tid, thread.serial}) : ended_.row({thread.name, 0, 0});
  row.name = thread.name;
  row.absorb({.thread_count = 1,
              .tids = {thread.tid},
              .delays = figures.mapped().delays,
              .runtime = figures.mapped().runtime});
}

void Latency::Row::absorb(const Row& other) {
  thread_count += other.thread_count;
  delays.add(other.delays);
  runtime += other.runtime;
  for (const int32_t tid : other.tids) {
    tids.insert(std::ranges::upper_bound(tids, tid), tid);
    if (tids.size() > kMostTids) tids.erase(tids.begin());
  }
}

uint64_t Latency::Row::value_of(SortKey key) const {
  switch (key) {
    case SortKey::kAverage:
      return delays.mean();
    case SortKey::kLongest:
      return delays.longest;
    case SortKey::kCount:
      return delays.count;
    case SortKey::kRuntime:
      return runtime;
    case SortKey::kTid:
      break;
  }
  return tids.back();
}

uint64_t Latency::WorstDelay::unexplained() const {
  uint64_t rest = length();
  for (const Rival& rival : rivals) rest -= std::min(rest, rival.nanos);
  return rest;
}

std::vector<const Latency::Row*> Latency::rows() const {
  std::vector<const Row*> rows = ended_.rows();
  std::ranges::stable_sort(rows, [this](const Row* a, const Row* b) {
    for (const SortKey key : latency_.order)
      if (a->value_of(key) != b->value_of(key)) return a->value_of(key) > b->value_of(key);
    return false;
  });
  rows.push_back(&ended_.others());
  std::erase_if(rows, [](const Row* row) { return row->delays.count == 0; });
  return rows;
}

}  // namespace sonde::sched
