#include "sonde/tracefs/function_stats.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "sonde/base/text.h"

namespace sonde::tracefs {
namespace {

double in_micros(uint64_t nanos) { return static_cast<double>(nanos) / kNanosPerMicro; }

// Rows are sorted by this, the largest first, and then by name.
uint64_t sort_weight(const FunctionProfile::Row& row, FunctionProfile::Order order) {
  using Order = FunctionProfile::Order;
  switch (order) {
    case Order::kTotal:
      return row.total;
    case Order::kSelf:
      return row.self;
    case Order::kMean:
      return row.total / row.calls;
    case Order::kMax:
      return row.max;
    case Order::kCalls:
      return row.calls;
    case Order::kName:
      break;
  }
  return 0;
}

}  // namespace

void LatencyHistogram::on_event(const FunctionEvent& event) {
  if (event.kind != FunctionEvent::Kind::kExit) return;
  const uint64_t nanos = event.duration;
  // Like a floating-point number: an exponent, and the leading bits.
  const uint64_t shift = std::bit_width(nanos >> (kPrecisionBits + 1));
  ++fine_[(shift << kPrecisionBits) + (nanos >> shift)];
  ++by_nanos_bits_[std::bit_width(nanos)];
  ++by_micros_bits_[std::bit_width(nanos / kNanosPerMicro)];
  ++count_;
  total_ += nanos;
  min_ = std::min(min_, nanos);
  max_ = std::max(max_, nanos);
}

uint64_t LatencyHistogram::percentile(double share) const {
  constexpr double kRoundingError = 1e-9;
  const auto rank = static_cast<uint64_t>(std::ceil(share * static_cast<double>(count_) - kRoundingError));
  uint64_t seen = 0;
  for (uint64_t index = 0; index < fine_.size() && rank < count_; ++index) {
    seen += fine_[index];
    if (seen < std::max<uint64_t>(rank, 1)) continue;
    const uint64_t shift = std::max<uint64_t>(index >> kPrecisionBits, 1) - 1;
    const uint64_t lowest = (index - (shift << kPrecisionBits)) << shift;
    return std::clamp(lowest + (uint64_t{1} << shift >> 1), min_, max_);
  }
  return max_;
}

void LatencyHistogram::print(bool in_nanoseconds, Output& out) const {
  constexpr size_t kRows = 22, kBarWidth = 46;
  const auto& by_bits = in_nanoseconds ? by_nanos_bits_ : by_micros_bits_;
  const std::string_view unit = in_nanoseconds ? "ns" : "us";
  out.print("# {:^18} | {:>10} | {:<{}} |\n", "DURATION", "COUNT", "GRAPH", kBarWidth);
  for (size_t row = 0; row < kRows; ++row) {
    const bool last = row + 1 == kRows;
    const uint64_t count = last ? std::accumulate(by_bits.begin() + row, by_bits.end(), uint64_t{0}) : by_bits[row];
    out.print("{:>7} - {:<7} {} | {:>10} | {:<{}} |\n", uint64_t{1} << row >> 1,
              last ? "..." : std::to_string(uint64_t{1} << row), unit, count,
              std::string(count_ ? count * kBarWidth / count_ : 0, '#'), kBarWidth);
  }
  out.print("\n{:>7}: {:>14}\n", "calls", count_);
  if (count_ == 0) return;
  const std::pair<std::string_view, uint64_t> figures[] = {{"total", total_},
                                                           {"mean", total_ / count_},
                                                           {"min", min_},
                                                           {"p50", percentile(0.5)},
                                                           {"p90", percentile(0.9)},
                                                           {"p99", percentile(0.99)},
                                                           {"p99.9", percentile(0.999)},
                                                           {"max", max_}};
  for (const auto& [name, nanos] : figures)
    out.print("{:>7}: {:>14} {}\n", name,
              in_nanoseconds ? std::to_string(nanos) : fmt::format("{:.3f}", in_micros(nanos)), unit);
}

Result<FunctionProfile::Order> FunctionProfile::parse_order(std::string_view name) {
  if (name == "total") return Order::kTotal;
  if (name == "self") return Order::kSelf;
  if (name == "mean" || name == "avg") return Order::kMean;
  if (name == "max") return Order::kMax;
  if (name == "calls" || name == "count") return Order::kCalls;
  if (name == "name") return Order::kName;
  return usage_error("cannot sort by '{}': choose total, self, mean, max, calls or name", name);
}

void FunctionProfile::on_event(const FunctionEvent& event) {
  if (event.kind != FunctionEvent::Kind::kEntry && event.kind != FunctionEvent::Kind::kExit) return;
  const int64_t task = event.tid != 0 ? event.tid : -int64_t{event.cpu};  // each CPU has its own task 0
  std::vector<uint64_t>& callees = callee_time_[task];
  if (event.kind == FunctionEvent::Kind::kEntry) {
    callees.resize(event.depth);
    return;
  }
  Row& row = functions_[event.function];
  ++row.calls;
  row.total += event.duration;
  row.self += event.duration - std::min(event.duration, event.depth < callees.size() ? callees[event.depth] : 0);
  row.max = std::max(row.max, event.duration);
  callees.resize(event.depth);
  if (callees.empty())
    callee_time_.erase(task);
  else
    callees.back() += event.duration;
}

std::vector<FunctionProfile::Row> FunctionProfile::rows(const KernelSymbols& symbols, Order order) const {
  std::vector<Row> all;
  all.reserve(functions_.size());
  for (const auto& [address, row] : functions_) all.emplace_back(row).name = symbols.name(address);
  const auto weight = [order](const Row& row) { return sort_weight(row, order); };
  std::sort(all.begin(), all.end(), [&](const Row& a, const Row& b) {
    return weight(a) != weight(b) ? weight(a) > weight(b) : a.name < b.name;
  });
  return all;
}

void FunctionProfile::print_as_perf(const KernelSymbols& symbols, Order order, Output& out) const {
  out.print("# {:>10} {:>10} {:>10} {:>10}   Function\n", "Total (us)", "Avg (us)", "Max (us)", "Count");
  for (const Row& row : rows(symbols, order))
    out.print("{:12.3f} {:10.3f} {:10.3f} {:10}   {}\n", in_micros(row.total),
              in_micros(row.total) / static_cast<double>(row.calls), in_micros(row.max), row.calls, row.name);
}

void FunctionProfile::print(const KernelSymbols& symbols, Order order, Output& out) const {
  out.print("#{:>9} {:>14} {:>14} {:>12} {:>12}   Function\n", "Calls", "Total (us)", "Self (us)", "Mean (us)",
            "Max (us)");
  for (const Row& row : rows(symbols, order))
    out.print("{:>10} {:>14.3f} {:>14.3f} {:>12.3f} {:>12.3f}   {}\n", row.calls, in_micros(row.total),
              in_micros(row.self), in_micros(row.total) / static_cast<double>(row.calls), in_micros(row.max), row.name);
}

}  // namespace sonde::tracefs
