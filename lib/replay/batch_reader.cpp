#include "sonde/replay/batch_reader.h"

#include <algorithm>

#include "sonde/base/text.h"
#include "sonde/replay/tracepoints.h"

namespace sonde::replay {
namespace {

using perfdata::StackEnd;

constexpr size_t kRoomForWaitReason = 1;

uint16_t mode_of_marker(uint64_t marker) {
  switch (marker) {
    case PERF_CONTEXT_KERNEL:
      return PERF_RECORD_MISC_KERNEL;
    case PERF_CONTEXT_USER:
      return PERF_RECORD_MISC_USER;
    case PERF_CONTEXT_GUEST_KERNEL:
      return PERF_RECORD_MISC_GUEST_KERNEL;
    default:
      return PERF_RECORD_MISC_HYPERVISOR;
  }
}

bool admits_every_sample(const ReplayOptions& options) {
  const Filter& filter = options.filter;
  if (options.wall_clock || filter.selects_moments()) return false;
  return options.filter_moments_only || !(filter.selects_threads() || filter.selects_functions());
}

}  // namespace

BatchReader::BatchReader(const perfdata::Metadata& metadata, const ReplayOptions& options)
    : options_(options),
      admits_all_(admits_every_sample(options)),
      ends_are_recorded_(metadata.written_by_sonde()),
      applies_edits_(ends_are_recorded_ && options.runtime_frames != RuntimeFrames::kNone),
      finder_(options.live),
      unwinder_(metadata.arch.empty() ? unwind::host_arch() : unwind::arch_named(metadata.arch)),
      judge_(options.search.demangle),
      editor_(options.runtime_frames) {
  print_context_.symbols = [this](uint64_t address) { return kernel_symbol_at(sample_.thread->kernel, address); };
}

void BatchReader::begin(const Batch& batch) {
  setting_ = batch.setting.get();
  finder_.begin(*setting_);
  print_context_.strings = setting_->kernel_strings;
}

bool BatchReader::decode(const Batch& batch, const Batch::Item& item) {
  const perfdata::SampleLayout& layout = setting_->events[item.event].layout;
  if (item.record.type() != PERF_RECORD_SAMPLE) {
    layout.decode_trailer(item.record, sample_);
  } else if (!layout.decode(item.record, sample_)) {
    ++losses_.malformed;
    return false;
  }
  const bool has_edits = (item.record.misc() & perfdata::kMiscStackEdits) && applies_edits_;
  sample_.edits = has_edits ? perfdata::stack_edits_in(item.record) : perfdata::Words();
  sample_.record = item.record;
  sample_.event = item.event;
  sample_.recorded_event = item.event;
  sample_.thread = &batch.tasks[item.task];
  return true;
}

bool BatchReader::put_on_wall_clock() {
  if (!options_.wall_clock) return true;
  const uint64_t nanos = setting_->events[sample_.event].nanos_per_sample;
  sample_.event = 0;
  if (nanos > 1) sample_.period = nanos;
  return nanos != 0;
}

bool BatchReader::passes_filters() {
  const Filter& filter = options_.filter;
  if (!filter.admits_moment(sample_.cpu, sample_.time)) return false;
  if (options_.filter_moments_only) return true;
  if (!filter.admits_thread(sample_.pid, sample_.tid, sample_.thread->name)) return false;
  if (!filter.selects_functions()) return true;
  const Place place = leaf(sample_);
  return admitted_.get(place.key, [&] {
    return filter.admits_code(*place.object,
                              function_name(code_at(place).symbol, place.offset, options_.search.demangle));
  });
}

// Sets depth_, and returns how many of the places are in user space.
size_t BatchReader::find_places(perfdata::Words chain, bool after_calls, const Sample& sample) {
  if (places_.size() < kRoomForWaitReason + chain.size()) {
    places_.resize(kRoomForWaitReason + chain.size());
    address_store_.resize(places_.size());
  }
  Place* const places = places_.data() + kRoomForWaitReason;
  uint64_t* const addresses = address_store_.data() + kRoomForWaitReason;
  uint16_t mode = PERF_RECORD_MISC_USER;
  const AddressSpace* space = &sample.thread->user;
  bool kernel = false;
  bool after_call = false;  // the first address of each context is where it was interrupted
  size_t count = 0, context_start = 0;
  for (size_t index = 0; index < chain.size(); ++index) {
    const uint64_t address = chain[index];
    if (address >= PERF_CONTEXT_MAX) [[unlikely]] {
      mode = mode_of_marker(address);
      space = &space_of(mode, sample);
      kernel = is_kernel(mode);
      after_call = false;
      context_start = count;
      continue;
    }
    addresses[count] = address;
    places[count] = finder_.find(address, *space, sample.time, kernel, after_call);
    ++count;
    after_call = after_calls || mode != PERF_RECORD_MISC_USER;
  }
  depth_ = count;
  return mode == PERF_RECORD_MISC_USER ? count - context_start : 0;
}

// The first frame that stack() would give.
Place BatchReader::edited_leaf(const Sample& sample) {
  const perfdata::Words chain = sample.user_frames();
  const bool after_calls = perfdata::stack_end_in(sample.misc) == StackEnd::kUnknown;
  const auto native = [&](size_t position) {
    const uint64_t address = position == 0 ? sample.ip : chain[position];
    return finder_.find(address, sample.thread->user, sample.time, false, position > 0 && after_calls);
  };
  std::optional<Place> first;
  editor_.apply(sample.edits, *setting_->runtime_functions, std::max<size_t>(chain.size(), 1), native,
                [&](const Place& place, size_t /*position*/) {
                  first = place;
                  return false;
                });
  return first ? *first : native(0);
}

void BatchReader::edit_places(size_t user_frames, const Sample& sample) {
  const size_t first = kRoomForWaitReason + depth_ - user_frames;
  edited_.clear();
  editor_.apply(
      sample.edits, *setting_->runtime_functions, user_frames,
      [&](size_t position) { return places_[first + position]; },
      [&](const Place& place, size_t position) {
        edited_.emplace_back(place, place.object->is_source() ? 0 : address_store_[first + position]);
        return true;
      });
  depth_ += edited_.size() - user_frames;
  places_.resize(std::max(places_.size(), kRoomForWaitReason + depth_));
  address_store_.resize(places_.size());
  for (size_t index = 0; index < edited_.size(); ++index)
    std::tie(places_[first + index], address_store_[first + index]) = edited_[index];
}

// The kernel's frames, the place where the thread was, and then each call that the CPU has kept.
void BatchReader::take_calls_from_branches(const Sample& sample) {
  constexpr size_t kWordsPerBranch = sizeof(perf_branch_entry) / sizeof(uint64_t);
  const perfdata::Words user_frames = sample.user_frames();
  unwound_.clear();
  sample.callchain.first(sample.callchain.find(PERF_CONTEXT_USER)).append_to(unwound_);
  unwound_.push_back(PERF_CONTEXT_USER);
  unwound_.push_back(user_frames.empty() ? sample.branches[1] : user_frames[0]);
  for (size_t word = 0; word < sample.branches.size(); word += kWordsPerBranch)
    unwound_.push_back(sample.branches[word]);
}

std::span<const Place> BatchReader::stack(const Sample& sample) {
  const EventFacts& event = setting_->events[sample.recorded_event];
  const perf_event_attr& attr = event.layout.attr();
  perfdata::Words chain = sample.callchain;
  StackEnd end = StackEnd::kUnknown;
  if (ends_are_recorded_) end = perfdata::stack_end_in(sample.misc);
  if (!sample.registers.empty() && carries_stack(attr)) {
    end = unwinder_.unwind(sample, attr, sample.thread->user, unwound_);
    chain = perfdata::Words::of(unwound_);
  }

  const bool has_calls = (attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK) && !sample.branches.empty();
  if (has_calls) [[unlikely]] {
    take_calls_from_branches(sample);
    chain = perfdata::Words::of(unwound_);
  }
  // The unwinder and the CPU give addresses inside the calls; the kernel gives the ones after them.
  const bool after_calls = !has_calls && (end == StackEnd::kUnknown || end == StackEnd::kNot64Bit);
  const size_t user_frames = find_places(chain, after_calls, sample);
  if (end != StackEnd::kRoot)
    end = judge_.judge(std::span(places_).subspan(kRoomForWaitReason, depth_), user_frames, attr, end,
                       sample.pid == sample.tid);
  if (depth_ > 0) losses_.add_stack(sample.event, end, sample.period);
  if (!sample.edits.empty() && user_frames > 0) {
    ++losses_.ends_in_runtimes[static_cast<size_t>(end)];
    edit_places(user_frames, sample);
  }

  const size_t kept = std::min(depth_, options_.max_stack);
  size_t first = kRoomForWaitReason + (options_.keeps_outermost ? depth_ - kept : 0);
  const size_t last = first + kept;
  if (options_.wait_reasons && event.off_cpu && first == kRoomForWaitReason) {
    const bool runnable = sample.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
    first = 0;
    places_[first] = Place(runnable ? *setting_->waiting_for_cpu : *setting_->sleeping, 0, true);
  }
  addresses_ = {address_store_.data() + first, last - first};
  return {places_.data() + first, last - first};
}

void BatchReader::print_payload(const Sample& sample, std::string& out) {
  const EventFacts& event = setting_->events[sample.event];
  if (event.format && options_.raw_payloads) return event.format->print_fields(sample.raw, out);
  if (event.format) {
    event.format->print(sample.raw, print_context_, out);
    return;
  }
  if (event.layout.attr().type == PERF_TYPE_TRACEPOINT && !losses_.formatless_event)
    losses_.formatless_event = sample.event;
  out += "raw=" + to_hex(sample.raw);
}

Losses BatchReader::take_losses() {
  Losses taken = std::move(losses_);
  losses_ = {};
  return taken;
}

}  // namespace sonde::replay
