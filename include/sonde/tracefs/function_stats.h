// Summaries of function_graph's events, in memory that does not depend on how long the trace runs.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <vector>

#include "sonde/base/output.h"
#include "sonde/tracefs/function_tracer.h"
#include "sonde/tracefs/kernel_symbols.h"

namespace sonde::tracefs {

class LatencyHistogram : public FunctionConsumer {
 public:
  void on_event(const FunctionEvent& event) override;

  uint64_t count() const { return count_; }
  // The duration that `share` of the calls do not exceed, to within 0.4%.
  uint64_t percentile(double share) const;
  // perf's rows, which double from 1 us (or 1 ns), and then the statistics.
  void print(bool in_nanoseconds, Output& out) const;

 private:
  static constexpr unsigned kPrecisionBits = 7;

  std::vector<uint64_t> fine_ = std::vector<uint64_t>(size_t{65 - kPrecisionBits} << kPrecisionBits);
  std::array<uint64_t, 65> by_nanos_bits_{}, by_micros_bits_{};
  uint64_t count_ = 0, total_ = 0, min_ = UINT64_MAX, max_ = 0;
};

class FunctionProfile : public FunctionConsumer {
 public:
  enum class Order { kTotal, kSelf, kMean, kMax, kCalls, kName };
  static Result<Order> parse_order(std::string_view name);

  struct Row {
    std::string name;
    uint64_t calls = 0, total = 0, self = 0, max = 0;
  };

  void on_event(const FunctionEvent& event) override;

  bool empty() const { return functions_.empty(); }
  std::vector<Row> rows(const KernelSymbols& symbols, Order order) const;
  void print(const KernelSymbols& symbols, Order order, Output& out) const;
  void print_as_perf(const KernelSymbols& symbols, Order order, Output& out) const;

 private:
  absl::flat_hash_map<uint64_t, Row> functions_;
  // For each task inside a call: by depth, the time that the open call's finished callees took.
  absl::flat_hash_map<int64_t, std::vector<uint64_t>> callee_time_;
};

}  // namespace sonde::tracefs
