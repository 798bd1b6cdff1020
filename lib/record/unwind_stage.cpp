#include "sonde/record/unwind_stage.h"

#include <sys/uio.h>

#include <algorithm>
#include <atomic>
#include <span>

#include "sonde/base/progress.h"
#include "sonde/base/text.h"
#include "sonde/record/runtime_stage.h"
#include "sonde/unwind/unwinder.h"

namespace sonde::record {
namespace {

constexpr size_t kRecordsPerSlice = 32;
// Starting a thread costs about as much as unwinding ten stacks.
constexpr size_t kStacksPerThread = 128;
constexpr size_t kGatheredStacksPerThread = 512;
// Of recorded time. Nothing is written while rounds are gathered, and the kernel learns no rules from their stacks.
constexpr uint64_t kLongestGathering = kNanosPerSecond / 20;
// A batch keeps its stack copies in memory, beyond what the queue counts.
constexpr size_t kMostBatchBytes = size_t{16} << 20;
constexpr size_t kMostBatchRecords = 16384;
constexpr uint64_t kEvictionPeriod = kNanosPerSecond;

// The kernel's copy of a stack ends at the first page that is not in memory, such as one in a large buffer that was
// never used. Reading it from outside maps the shared page of zeros there, so that later samples are whole.
void bring_in_stack_pages(const perfdata::Sample& sample, const perf_event_attr& attr) {
  constexpr uint64_t kSmallestPage = 4096;
  const unwind::Arch arch = *unwind::host_arch();
  const auto registers = unwind::Registers::from_sample(arch, attr.sample_regs_user, sample);
  if (!registers || sample.stack.empty()) return;
  const uint64_t start = registers->values[unwind::register_numbers(arch).stack_pointer];
  std::vector<iovec> pages;
  for (uint64_t offset = sample.stack.size(); offset < attr.sample_stack_user; offset += kSmallestPage)
    pages.push_back({reinterpret_cast<void*>(start + offset), 1});
  std::string bytes(pages.size(), '\0');
  const iovec here{bytes.data(), bytes.size()};
  // Where this is not allowed, those stacks stay cut, and are counted.
  ::process_vm_readv(sample.tid, &here, 1, pages.data(), pages.size(), 0);
}

// See stack_joiner.h.
bool is_final(perfdata::StackEnd end) {
  using enum perfdata::StackEnd;
  return end == kRoot || end == kTooDeep || end == kNot64Bit;
}

}  // namespace

uint64_t unwinding_registers() {
  const auto arch = unwind::host_arch();
  return arch ? unwind::register_mask(*arch) : 0;
}

perf_event_attr attr_after_unwinding(perf_event_attr opened) {
  if (!replay::carries_stack(opened)) return opened;
  opened.sample_type &= ~uint64_t{PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER};
  opened.sample_type |= PERF_SAMPLE_CALLCHAIN;
  opened.sample_regs_user = 0;
  opened.sample_stack_user = 0;
  opened.exclude_callchain_user = false;
  return opened;
}

UnwindStage::UnwindStage(capture::RecordSink& next, Setup setup)
    : Stage(next),
      setup_(std::move(setup)),
      metadata_{setup_.events},
      events_(metadata_.events),
      orderer_(events_, 0),
      machine_(metadata_, {.reads_processes = true}) {
  if (setup_.kernel_rules) teacher_.emplace(*setup_.kernel_rules, *unwind::host_arch());
}

Status UnwindStage::write(std::string_view records) { return adopt(perfdata::Chunk::copy_of(records)); }

Status UnwindStage::adopt(const perfdata::Chunk& chunk) {
  orderer_.push(chunk);
  return gather();
}

bool UnwindStage::should_gather_more() const {
  const bool can_share = setup_.unwinds && setup_.most_threads > 1;
  const bool is_small = batch_stacks_ > 0 && batch_stacks_ < kGatheredStacksPerThread * setup_.most_threads;
  if (!can_share || !is_small || !is_behind_ || !is_behind_()) return false;
  const perfdata::SampleLayout& layout = events_.layout(0);
  return layout.time_of(batch_.back().record) - layout.time_of(batch_.front().record) < kLongestGathering;
}

Status UnwindStage::end_round() {
  SONDE_TRY(adopt({perfdata::finished_round_record(), nullptr}));
  // What comes out is in order throughout, so the next sink loses nothing by having fewer rounds.
  if (should_gather_more()) return {};
  SONDE_TRY(pass_batch_on());
  if (const uint64_t now = monotonic_nanos(); now - evicted_at_ >= kEvictionPeriod) {
    machine_.forget_unused();
    runtime_frames_.clear();  // their samples were dropped
    evicted_at_ = now;
  }
  return next_.end_round();
}

Status UnwindStage::snapshot() {
  SONDE_TRY(pass_batch_on());
  return next_.snapshot();
}

Status UnwindStage::finish() {
  orderer_.finish();
  SONDE_TRY(gather());
  SONDE_TRY(pass_batch_on());
  return next_.finish();
}

Status UnwindStage::gather() {
  while (const std::optional<perfdata::Record> record = orderer_.pop(&owners_)) {
    add_to_batch(*record);
    if (batch_bytes_ >= kMostBatchBytes || batch_.size() >= kMostBatchRecords) SONDE_TRY(pass_batch_on());
  }
  return {};
}

void UnwindStage::take_own_record(perfdata::Record record) {
  if (teacher_ && record.type() == bpf::kRecordWantedRule) {
    const auto wanted = load<bpf::WantedRule>(record.body().data());
    teacher_->answer(wanted, *machine_.thread(wanted.pid, wanted.tid).space);
  } else if (record.type() == bpf::kRecordRuntimeFrames) {
    const perfdata::SampleLayout& layout = events_.layout(0);
    const perfdata::Origin origin = layout.origin(record);
    const std::string_view frames = record.body().substr(0, record.body().size() - layout.trailer_size());
    runtime_frames_[origin.tid] = {origin.time, std::string(frames)};
  }
}

void UnwindStage::find_runtimes(Item& item) {
  const auto [pid, tid] = item.layout->task_of(item.record);
  const uint64_t time = item.layout->time_of(item.record);
  item.program = setup_.runtimes->program_at(pid, time);
  if (runtime_frames_.empty()) return;
  if (auto waiting = runtime_frames_.extract(tid); waiting && waiting.mapped().time == time)
    item.runtime_frames = std::move(waiting.mapped().frames);
}

void UnwindStage::add_to_batch(perfdata::Record record) {
  if (bpf::is_recorders_own(record.type())) return take_own_record(record);
  batch_.push_back({record});
  batch_bytes_ += record.size();
  if (!setup_.unwinds) return;
  if (record.type() != PERF_RECORD_SAMPLE) {
    machine_.apply(record);  // a malformed record is passed on as it is, and its reader counts it
    return;
  }
  const uint32_t event = events_.event_of(record);
  if (event == perfdata::EventTable::kNoEvent) return;
  const perfdata::SampleLayout& layout = events_.layout(event);
  if (!replay::carries_stack(layout.attr())) return;
  batch_.back().layout = &layout;
  if (setup_.runtimes) find_runtimes(batch_.back());
  if (is_final(perfdata::stack_end_in(record.misc()))) return;
  const auto [pid, tid] = layout.task_of(record);
  batch_.back().space = *machine_.thread(pid, tid).space;
  ++batch_stacks_;
  if (perfdata::Sample sample; setup_.long_copies && layout.decode(record, sample) && sample.stack.empty()) {
    batch_.back().long_copy = setup_.long_copies->take(sample);
    batch_bytes_ += batch_.back().long_copy.size();
  }
}

// Leaves the sample with its new call chain.
perfdata::StackEnd UnwindStage::append_unwound(const Item& item, perfdata::Sample& sample,
                                               replay::SampleUnwinder& unwinder, unwind::RuntimeStepper* runtime,
                                               Scratch& scratch, std::string& out) {
  using perfdata::StackEnd;
  const StackEnd so_far = perfdata::stack_end_in(sample.misc);
  if (is_final(so_far)) {
    perfdata::append_without_user_state(out, item.record, sample);
    return so_far;
  }
  if (!item.long_copy.pages.empty()) {
    item.long_copy.write_to(scratch.stack);
    sample.stack = scratch.stack;
  }
  std::vector<uint64_t>& chain = scratch.chain;
  const StackEnd end =
      unwinder.unwind(sample, item.layout->attr(), item.space, chain, so_far == StackEnd::kWindow, runtime);
  perfdata::append_with_chain(out, item.record, sample, chain, end);
  if (end == StackEnd::kNotCopied) bring_in_stack_pages(sample, item.layout->attr());
  sample.callchain = perfdata::Words::of(chain);
  if (teacher_ && (so_far == StackEnd::kNoRule || so_far == StackEnd::kWindow))
    teacher_->teach(sample.user_frames(), item.space);
  return end;
}

void UnwindStage::rewrite(const Item& item, replay::SampleUnwinder& unwinder, Scratch& scratch, std::string& out) {
  perfdata::Sample sample;
  if (!item.layout || !item.layout->decode(item.record, sample)) {
    out.append(item.record.bytes());
    return;
  }
  if (!item.program) {
    append_unwound(item, sample, unwinder, nullptr, scratch, out);
    return;
  }
  const size_t start = out.size();
  runtimes::StackNamer namer(*item.program);
  const perfdata::StackEnd end = append_unwound(item, sample, unwinder, namer.stepper(), scratch, out);
  scratch.user_frames.clear();
  sample.user_frames().append_to(scratch.user_frames);
  namer.name({scratch.user_frames, end == perfdata::StackEnd::kRoot, item.runtime_frames}, scratch.edits);
  add_runtime_frames(out, start, scratch.edits);
}

void UnwindStage::rewrite_slice(size_t slice, replay::SampleUnwinder& unwinder) {
  std::string& out = slices_[slice];
  out.clear();
  const size_t first = slice * kRecordsPerSlice;
  Scratch scratch;
  for (const Item& item : std::span(batch_).subspan(first, std::min(kRecordsPerSlice, batch_.size() - first)))
    rewrite(item, unwinder, scratch, out);
}

Status UnwindStage::pass_batch_on() {
  if (batch_.empty()) return {};
  const size_t slice_count = align_up(batch_.size(), kRecordsPerSlice) / kRecordsPerSlice;
  const size_t threads = std::clamp<size_t>(batch_stacks_ / kStacksPerThread, 1, setup_.most_threads);
  if (slices_.size() < slice_count) slices_.resize(slice_count);
  while (unwinders_.size() < threads)
    unwinders_.push_back(std::make_unique<replay::SampleUnwinder>(unwind::host_arch()));

  std::atomic<size_t> next_slice = 0;
  parallel_for(threads, [&](size_t thread) {
    for (size_t slice = next_slice.fetch_add(1); slice < slice_count; slice = next_slice.fetch_add(1))
      rewrite_slice(slice, *unwinders_[thread]);
  });
  batch_.clear();
  owners_.clear();
  batch_bytes_ = 0;
  batch_stacks_ = 0;
  if (const std::string functions = setup_.runtimes ? setup_.runtimes->take_functions() : ""; !functions.empty())
    SONDE_TRY(next_.write(functions));
  for (const std::string& records : std::span(slices_).first(slice_count)) SONDE_TRY(next_.write(records));
  return {};
}

}  // namespace sonde::record
