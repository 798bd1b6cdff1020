#include "sonde/trace/summary.h"

#include <algorithm>
#include <cmath>

#include "sonde/base/bytes.h"

namespace sonde::trace {

void CallFigures::merge(const Bucket& more, Bucket& sum) {
  sum.count += more.count;
  sum.total += more.total;
  sum.least = std::min(sum.least, more.least);
  sum.most = std::max(sum.most, more.most);
  sum.places += more.places;
  sum.squares += more.squares;
}

void CallFigures::add(uint16_t bucket, uint32_t error, const CallTally& tally) {
  calls_ += tally.count;
  if (error) errors_[error] += tally.count;
  if (bucket == kUntimedBucket || tally.count == 0) return;
  merge({tally.count, tally.total, tally.least, tally.most, static_cast<double>(tally.places),
         static_cast<double>(tally.squares)},
        buckets_[bucket]);
}

void CallFigures::add(const CallFigures& other) {
  calls_ += other.calls_;
  for (const auto& [error, count] : other.errors_) errors_[error] += count;
  for (const auto& [index, bucket] : other.buckets_) merge(bucket, buckets_[index]);
}

uint64_t CallFigures::failures() const {
  uint64_t sum = 0;
  for (const auto& [error, count] : errors_) sum += count;
  return sum;
}

uint64_t CallFigures::timed_calls() const {
  uint64_t sum = 0;
  for (const auto& [index, bucket] : buckets_) sum += bucket.count;
  return sum;
}

uint64_t CallFigures::total() const {
  uint64_t sum = 0;
  for (const auto& [index, bucket] : buckets_) sum += bucket.total;
  return sum;
}

double CallFigures::mean() const {
  return buckets_.empty() ? 0 : static_cast<double>(total()) / static_cast<double>(timed_calls());
}

uint64_t CallFigures::percentile(uint64_t percent) const {
  constexpr uint64_t kAll = 100;
  const uint64_t rank = std::max<uint64_t>(align_up(timed_calls() * percent, kAll) / kAll, 1);
  uint64_t shorter = 0;
  for (const auto& [index, bucket] : buckets_) {
    if (rank > shorter + bucket.count) {
      shorter += bucket.count;
      continue;
    }
    if (bucket.count == 1) return bucket.least;
    const double part = static_cast<double>(rank - shorter - 1) / static_cast<double>(bucket.count - 1);
    return bucket.least + std::llround(part * static_cast<double>(bucket.most - bucket.least));
  }
  return 0;
}

// The squared deviations are those within each bucket, and those of the buckets' means from the whole's.
double CallFigures::relative_error() const {
  const auto calls = static_cast<double>(timed_calls());
  const double whole_mean = mean();
  if (calls < 2 || whole_mean == 0) return 0;
  double deviations = 0;
  for (const auto& [index, bucket] : buckets_) {
    const uint64_t bits = bits_within_bucket(bucket.least);
    const auto count = static_cast<double>(bucket.count);
    const double own_mean = static_cast<double>(bucket.total) / count;
    const double within = std::max(bucket.squares - bucket.places * bucket.places / count, 0.0);
    deviations += std::ldexp(within, 2 * static_cast<int>(bits_below_place(bits)));
    deviations += count * (own_mean - whole_mean) * (own_mean - whole_mean);
  }
  return std::sqrt(deviations / (calls - 1) / calls) / whole_mean;
}

uint64_t ThreadCalls::call_count() const {
  uint64_t sum = 0;
  for (const auto& [id, figures] : calls) sum += figures.calls();
  return sum;
}

void ThreadCalls::absorb(const ThreadCalls& other) {
  thread_count += other.thread_count;
  for (const auto& [id, figures] : other.calls) calls[id].add(figures);
}

void Summary::add(const CallTallyKey& key, const CallTally& tally) {
  ThreadCalls& thread = running_[key.tid];
  if (tally.since >= thread.named_at) {
    thread.pid = tally.pid;
    thread.tid = key.tid;
    thread.comm = until_nul({tally.comm, sizeof tally.comm});
    thread.named_at = tally.since;
  }
  thread.calls[key.id].add(key.bucket, key.error, tally);
}

void Summary::retire(int32_t tid) {
  auto thread = running_.extract(tid);
  if (!thread) return;
  exited_.row(exits_) = std::move(thread.mapped());
  ++exits_;
}

std::vector<ThreadCalls> Summary::threads(bool as_one) const {
  std::vector<ThreadCalls> all;
  for (const ThreadCalls* thread : exited_.rows()) all.push_back(*thread);
  for (const auto& [tid, thread] : running_) all.push_back(thread);
  if (exited_.others().thread_count > 0) all.push_back(exited_.others());
  if (as_one && !all.empty()) {
    ThreadCalls whole{.comm = "total", .thread_count = 0};
    for (const ThreadCalls& thread : all) whole.absorb(thread);
    return {whole};
  }
  std::ranges::sort(all, {}, [](const ThreadCalls& thread) { return std::pair(thread.call_count(), -thread.tid); });
  return all;
}

}  // namespace sonde::trace
