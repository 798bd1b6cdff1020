#include "sonde/lock/contention.h"

#include <algorithm>

#include "sonde/base/bytes.h"
#include "sonde/base/text.h"
#include "sonde/bpf/lock_flags.h"
#include "sonde/bpf/waits.h"
#include "sonde/lock/naming.h"
#include "sonde/record/busy_program.h"
#include "sonde/script/traced_stack.h"

namespace sonde::lock {
namespace {

using script::StackPart;

int32_t waiter_key(const replay::Sample& sample) { return sample.tid ? sample.tid : -1 - sample.cpu; }

StackPart part_for(uint32_t flags) {
  if (flags & kLockIsFutex) return StackPart::kUser;
  return is_spinning_lock(flags) ? StackPart::kKernel : StackPart::kWhole;
}

std::vector<replay::FrameId> copy_of_stack(replay::Replay& replay, const replay::Sample& sample, StackPart part) {
  const std::span<const replay::FrameId> stack = script::traced_stack(replay, sample, part);
  return {stack.begin(), stack.end()};
}

}  // namespace

Status Contention::settle_recording(record::RecorderOptions& recorder, bool has_command) const {
  if (!recorder.target.target.tids.empty())
    return usage_error("locks are traced for whole processes").with_hint("use -p; the table of -t has each thread");
  const auto is_futex = [](std::string_view type) { return type.starts_with("futex"); };
  const std::vector<std::string>& types = options_.types;
  const bpf::LocksSeen seen{.futexes = types.empty() || std::ranges::any_of(types, is_futex),
                            .kernel = types.empty() || !std::ranges::all_of(types, is_futex)};
  SONDE_TRY(bpf::check_requirements());
  if (recorder.stacks == record::Stacks::kNone) recorder.stacks = record::Stacks::kAuto;
  record::feed_busy_program({bpf::lock_program(seen), bpf::describe_locks}, has_command, recorder);
  return {};
}

Status Contention::begin(replay::Replay& replay) {
  replay_ = &replay;
  wait_ = script::find_tracepoint(replay, bpf::kLockWaitName);
  release_ = script::find_tracepoint(replay, bpf::kLockReleaseName);
  if (wait_) return {};
  beginning_ = script::find_tracepoint(replay, "lock:contention_begin");
  end_ = script::find_tracepoint(replay, "lock:contention_end");
  if (beginning_ && end_) return {};
  return fail("this recording has no events of locks")
      .with_hint("record with 'sonde lock record', or name a command, -p or -a here");
}

void Contention::on_sample(const replay::Sample& sample) {
  const auto is = [&](const Tracepoint& tracepoint) { return tracepoint && tracepoint->event == sample.event; };
  if (is(wait_)) take_wait(sample);
  if (is(release_)) take_release(sample);
  if (is(beginning_)) take_beginning(sample);
  if (is(end_)) take_end(sample);
}

void Contention::on_record(perfdata::Record record, const replay::Sample& /*when*/) {
  if (record.type() == PERF_RECORD_LOST) under_way_.clear();  // their ends may be among the lost
  if (record.type() != PERF_RECORD_EXIT) return;
  if (const auto task = perfdata::decode_task(record)) {
    releases_.erase(task->tid);
    under_way_.erase(task->tid);
  }
}

void Contention::take_wait(const replay::Sample& sample) {
  const auto number = [&](std::string_view field) { return wait_->number(field, sample); };
  Wait wait{.address = number("lock_addr"),
            .duration = number("duration"),
            .flags = static_cast<uint32_t>(number("flags")),
            .succeeded = number("ret") == 0,
            .device = number("device"),
            .inode = number("inode"),
            .offset = number("offset")};
  wait.stack = copy_of_stack(*replay_, sample, part_for(wait.flags));
  count(wait, sample);
}

void Contention::take_release(const replay::Sample& sample) {
  const bool is_traced = release_->number("is_traced", sample);
  const uint64_t address = release_->number("lock_addr", sample);
  auto stack = script::traced_stack(*replay_, sample, StackPart::kKernel);
  const replay::Frames& frames = replay_->frames();
  if (script::frames_in_interrupt(frames, stack)) return;
  // Only now, or the stack of a thread that was merely interrupted might count as cut.
  if (is_traced) stack = script::traced_stack(*replay_, sample, StackPart::kWhole);
  // The kernel's frames are the same for every futex.
  const bool is_futex = static_cast<int64_t>(address) >= 0;
  while (is_futex && is_traced && stack.size() > 1 && frames[stack.front()].kernel) stack = stack.subspan(1);
  unnamed.count(frames, stack);
  const auto woken = static_cast<int32_t>(release_->number("woken_pid", sample));
  releases_[woken] = {
      address,
      sample.tid,
      {std::string(release_->text("waker_comm", sample)), is_traced, script::functions_of(frames, stack)}};
}

// A wait within another is part of that one. A mutex says so again when it gives up spinning and sleeps.
void Contention::take_beginning(const replay::Sample& sample) {
  const uint64_t address = beginning_->number("lock_addr", sample);
  const auto [entry, is_new] = under_way_.try_emplace(waiter_key(sample), Wait{address, sample.time});
  Wait& wait = entry->second;
  if (wait.address == address) wait.flags = beginning_->number("flags", sample) & kKernelLockFlags;
  if (is_new) wait.stack = copy_of_stack(*replay_, sample, StackPart::kKernel);
}

void Contention::take_end(const replay::Sample& sample) {
  const auto found = under_way_.find(waiter_key(sample));
  if (found == under_way_.end() || found->second.address != end_->number("lock_addr", sample)) return;
  found->second.duration = sample.time - std::min(sample.time, found->second.began);
  count(found->second, sample);
  under_way_.erase(found);
}

// None for a wait that a signal or a time limit ended, or in which the thread never slept.
std::optional<Contention::Release> Contention::release_of(const Wait& wait, int32_t tid) {
  const auto found = releases_.find(tid);
  if (found == releases_.end() || found->second.address != wait.address) return std::nullopt;
  Release release = std::move(found->second);
  releases_.erase(found);
  if (!wait.succeeded) return std::nullopt;
  return release;
}

std::string Contention::lock_name(const Wait& wait, const replay::Sample& sample) const {
  if (wait.inode) return fmt::format("[shared {}]+{:#x}", wait.inode, wait.offset);
  if (wait.flags & kLockIsFutex) return user_variable_at(sample.thread->user, wait.address);
  return kernel_lock_name(wait.address, wait.flags, replay_->frames(), wait.stack);
}

bool Contention::is_wanted(const Wait& wait, std::string_view type, const replay::Sample& sample) const {
  const auto passes = [](const std::vector<std::string>& list, const auto& fits) {
    return list.empty() || std::ranges::any_of(list, fits);
  };
  const auto is_lock = [&](std::string_view wanted) {
    constexpr int kHexadecimal = 16;
    const std::string name = lock_name(wait, sample);
    return parse_integer<uint64_t>(wanted, kHexadecimal) == wait.address || wanted == name ||
           wanted == std::string_view(name).substr(0, name.find('+'));
  };
  const auto is_in_stack = [&](std::string_view part) {
    return std::ranges::any_of(wait.stack, [&](replay::FrameId frame) {
      return replay_->frames().function_of(frame).name.find(part) != std::string::npos;
    });
  };
  return passes(options_.types, [type](std::string_view wanted) { return is_of_type(type, wanted); }) &&
         passes(options_.locks, is_lock) && passes(options_.functions, is_in_stack);
}

Row& Contention::row_of(const Wait& wait, std::string_view type, const replay::Sample& sample, const Release* release) {
  const View view = options_.style.view;
  if (view == View::kCaller) {
    const replay::Frames& frames = replay_->frames();
    const std::string caller =
        wait.stack.empty() ? "Unknown" : place_name(frames, wait.stack[count_locking_frames(frames, wait.stack)]);
    Row& row = table_.row(fmt::format("{} {}", type, caller));
    row.name = caller;
    return row;
  }
  if (view == View::kLock) {
    const int32_t owner = (wait.flags & kLockIsFutex) && !wait.inode ? sample.pid : 0;
    const uint64_t key[] = {static_cast<uint64_t>(owner), wait.device, wait.inode,
                            wait.inode ? wait.offset : wait.address};
    Row& row = table_.row(std::string(bytes_of(key)));
    if (row.waits.count > 0) return row;
    row.name = lock_name(wait, sample);
    row.address = wait.address;
    row.id = owner;
    return row;
  }
  const int32_t releaser = release ? release->tid : -1;
  const int32_t tid = view == View::kWaiter ? sample.tid : releaser;
  Row& row = table_.row(std::string(bytes_of(tid)));
  row.id = tid;
  row.name = sample.thread->name;
  if (view == View::kReleaser) row.name = release ? release->by.comm : "Unknown";
  return row;
}

void Contention::count(const Wait& wait, const replay::Sample& sample) {
  const replay::Frames& frames = replay_->frames();
  const std::optional<Release> release = release_of(wait, sample.tid);
  const auto locking = std::span(wait.stack).first(count_locking_frames(frames, wait.stack));
  const std::string_view type = type_of(wait.flags, frames, locking);
  if (!is_wanted(wait, type, sample)) return;
  Row& row = row_of(wait, type, sample, release ? &*release : nullptr);
  // A lock that is both read and written goes by what its types have in common.
  const std::string_view family = type.substr(0, type.find(':'));
  row.type = row.type.empty() || row.type == type ? type : family;
  const Waits one{1, wait.duration, wait.duration, wait.duration};
  row.waits.add(one);
  unnamed.count(frames, wait.stack);
  row.waiters[script::functions_of(frames, wait.stack)].add(one);
  if (release) row.releasers[release->by].add(one);
}

Status Contention::print(Output& out) {
  if (options_.json)
    write_table_json(table_, replay_->frames(), options_.style, replay_->losses().lost, out);
  else
    print_table(table_, replay_->frames(), options_.style, out);
  return {};
}

}  // namespace sonde::lock
