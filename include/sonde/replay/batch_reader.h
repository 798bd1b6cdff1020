// The part of reading that needs no order: it decodes a batch's samples, filters them, and finds their places.
// One per thread. What it gives for a batch does not depend on which batches it has read before.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "sonde/replay/batch.h"
#include "sonde/replay/options.h"
#include "sonde/replay/place_finder.h"
#include "sonde/replay/sample_unwinder.h"
#include "sonde/replay/stack_judge.h"

namespace sonde::replay {

class BatchReader {
 public:
  // `options` must outlive this.
  BatchReader(const perfdata::Metadata& metadata, const ReplayOptions& options);
  BatchReader(const BatchReader&) = delete;

  // Calls `on_sample(sample)` for each sample that passes the filters, and `on_record(record, when)` for each other
  // record of the kernel's, whose time, CPU and thread are in `when`.
  template <typename OnSample, typename OnRecord>
  void read(const Batch& batch, const OnSample& on_sample, const OnRecord& on_record) {
    begin(batch);
    auto reading = batch.readings.begin();
    for (size_t index = 0; index < batch.items.size(); ++index) {
      const Batch::Item& item = batch.items[index];
      if (index + kPrefetchDistance < batch.items.size()) prefetch(batch.items[index + kPrefetchDistance].record);
      if (!decode(batch, item)) continue;
      if (item.record.type() != PERF_RECORD_SAMPLE) {
        on_record(item.record, sample_);
      } else if (reading == batch.readings.end() || reading->item != index) {
        if (admit()) on_sample(sample_);
      }
      for (; reading != batch.readings.end() && reading->item == index; ++reading) {
        sample_.event = reading->event;
        sample_.period = reading->period;
        if (admit()) on_sample(sample_);
      }
    }
  }

  // The rest is for the sample being read. Nothing is looked up or unwound unless it is asked for.
  Place leaf(const Sample& sample) {
    if (!sample.edits.empty() && sample.cpu_mode() == PERF_RECORD_MISC_USER) [[unlikely]]
      return edited_leaf(sample);
    // A recorder that sets no mode, as NuttX's does not, has one address space.
    return place_of(sample.ip, sample.cpu_mode() ? sample.cpu_mode() : PERF_RECORD_MISC_USER, sample);
  }
  Place place_of(uint64_t address, uint16_t cpu_mode, const Sample& sample) {
    return finder_.find(address, space_of(cpu_mode, sample), sample.time, is_kernel(cpu_mode), false);
  }
  // For an address that does not say whose it is, such as that of a branch or of data. The user's maps come first,
  // since in old files the kernel's starts near 0.
  Place place_of_any(uint64_t address, const Sample& sample) {
    const bool is_kernels = !sample.thread->user.find(address) && sample.thread->kernel.find(address);
    return place_of(address, is_kernels ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER, sample);
  }
  // Leaf first, without inlined frames. Empty where the event records no stacks. Valid until the next call.
  std::span<const Place> stack(const Sample& sample);
  // Those of the last stack, as they were sampled.
  std::span<const uint64_t> stack_addresses() const { return addresses_; }
  // Appends the payload as its format prints it, or as bytes in hex where there is none. Not escaped.
  void print_payload(const Sample& sample, std::string& out);

  const ReplayOptions& options() const { return options_; }
  const Setting& setting() const { return *setting_; }

  // Since the last call.
  Losses take_losses();

 private:
  static constexpr size_t kPrefetchDistance = 8;
  static constexpr unsigned kFilterCacheBits = 14;

  static bool is_kernel(uint16_t mode) {
    return mode == PERF_RECORD_MISC_KERNEL || mode == PERF_RECORD_MISC_GUEST_KERNEL;
  }
  const AddressSpace& space_of(uint16_t mode, const Sample& sample) const {
    if (mode == PERF_RECORD_MISC_USER) return sample.thread->user;
    return mode == PERF_RECORD_MISC_KERNEL ? sample.thread->kernel : nowhere_;
  }
  // Its fixed fields, and the length of its chain, may lie across two lines.
  [[gnu::always_inline]] static void prefetch(perfdata::Record record) {
    constexpr size_t kUsualFixedSize = 56;
    __builtin_prefetch(record.data);
    __builtin_prefetch(record.data + kUsualFixedSize);
  }
  void begin(const Batch& batch);
  bool decode(const Batch& batch, const Batch::Item& item);
  bool admit() { return admits_all_ || (put_on_wall_clock() && passes_filters()); }
  bool put_on_wall_clock();
  bool passes_filters();
  size_t find_places(perfdata::Words chain, bool after_calls, const Sample& sample);
  void take_calls_from_branches(const Sample& sample);
  Place edited_leaf(const Sample& sample);
  void edit_places(size_t user_frames, const Sample& sample);

  const ReplayOptions& options_;
  const bool admits_all_, ends_are_recorded_, applies_edits_;
  const AddressSpace nowhere_{};
  const Setting* setting_ = nullptr;
  Sample sample_;
  PlaceFinder finder_;
  SampleUnwinder unwinder_;
  StackJudge judge_;
  StackEditor editor_;
  HashCache<bool> admitted_{kFilterCacheBits};  // by place
  tracefs::PrintContext print_context_;
  std::vector<uint64_t> unwound_;
  // The last stack is at the start of these, which only grow. Each has one entry before it, for a wait reason.
  std::vector<Place> places_;
  std::vector<uint64_t> address_store_;
  std::vector<std::pair<Place, uint64_t>> edited_;  // with their addresses
  size_t depth_ = 0;
  std::span<const uint64_t> addresses_;
  Losses losses_;
};

}  // namespace sonde::replay
