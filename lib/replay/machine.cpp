#include "sonde/replay/machine.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "sonde/base/pages.h"
#include "sonde/base/progress.h"
#include "sonde/base/text.h"

namespace sonde::replay {
namespace {

// A thread is still sampled for a moment after its EXIT record, so the last ones to go are remembered.
constexpr size_t kExitedThreadsKept = 4096;
constexpr size_t kSpareComms = 1024, kSpareThreads = 1024;

// Loaders that want huge pages put anonymous memory in the place of a file's code, with the same bytes. But no record
// tells of an unmapping, so this could also be a JIT that has the address of a closed library. A program is never
// closed, and a JIT has no reason to take whole huge pages from within a library.
std::vector<MappedRange> text_moved_to(const MappedRange& anonymous, std::string_view path, const AddressSpace& space) {
  const bool is_huge = path.starts_with("/anon_hugepage") || (anonymous.start | anonymous.end) % kHugePage == 0;
  std::vector<MappedRange> moved;
  for (const MappedRange* range = space.find_from(anonymous.start); range && range->start < anonymous.end;
       range = space.find_from(range->end)) {
    if (range->object->kind() != symbols::ObjectKind::kFile) continue;
    const symbols::ElfFile* file = range->object->elf();
    const bool is_within = range->start <= anonymous.start && anonymous.end <= range->end;
    if (file && (file->is_program() || (is_huge && is_within))) moved.push_back(*range);
  }
  return moved;
}

}  // namespace

Machine::Machine(const perfdata::Metadata& metadata, symbols::SearchOptions options)
    : objects_(metadata, std::move(options)) {}

CommId Machine::intern_comm(std::string_view name) {
  if (const auto found = comm_ids_.find(name); found != comm_ids_.end()) return found->second;
  const CommId id = next_comm_;
  ++next_comm_;
  const std::string& kept = comms_.emplace(id, name).first->second;
  comm_ids_[kept] = id;
  return id;
}

// They hold their programs open, which may be large, or deleted.
void Machine::forget_earlier_exits() {
  while (old_exits_ > 0) forget_oldest_exited();
  old_exits_ = exited_.size();
}

// We are behind the system, so a thread has to be absent from it twice running.
void Machine::find_lost_exits() {
  if (threads_.size() < exited_.size() + 2 * threads_in_use_ + kSpareThreads) return;
  std::vector<int32_t> gone;
  size_t running = 0;
  for (auto& [tid, thread] : threads_) {
    if (thread.exited) continue;
    const bool is_absent = tid > 0 && ::kill(tid, 0) != 0 && errno == ESRCH;
    if (is_absent && thread.was_absent) gone.push_back(tid);
    if (!is_absent) ++running;
    thread.was_absent = is_absent;
  }
  for (const int32_t tid : gone) exit(tid);
  threads_in_use_ = running;
}

void Machine::forget_unused() {
  constexpr uint64_t kTimeBetweenSearches = 10 * kNanosPerSecond, kTimeBetweenSweeps = kNanosPerSecond / 2;
  const uint64_t now = monotonic_nanos();
  if (now - searched_at_ >= kTimeBetweenSearches) {
    find_lost_exits();
    searched_at_ = now;
  }
  if (now - swept_at_ >= kTimeBetweenSweeps) {
    forget_earlier_exits();
    swept_at_ = now;
  }
  objects_.evict_unused();
  // Counting looks at every thread, so it waits until there is enough to gain.
  if (comms_.size() < 2 * comms_in_use_ + kSpareComms) return;
  absl::flat_hash_set<CommId> used;
  for (const auto& [tid, thread] : threads_) used.insert(thread.comm);
  absl::erase_if(comm_ids_, [&](const auto& entry) { return !used.contains(entry.second); });
  absl::erase_if(comms_, [&](const auto& entry) { return !used.contains(entry.first); });
  comms_in_use_ = comms_.size();
}

Thread& Machine::thread(int32_t pid, int32_t tid) {
  if (const auto found = threads_.find(tid); found != threads_.end() && (found->second.pid != -1 || pid == -1))
    return found->second;
  auto space = pid == tid || pid == -1 ? std::make_shared<AddressSpace>() : thread(pid, pid).space;
  const auto [entry, added] = threads_.try_emplace(tid);
  if (added) entry->second = {pid, tid, intern_comm(tid == 0 ? "swapper" : fmt::format(":{}", tid)), tid == 0};
  entry->second.pid = pid;
  entry->second.space = std::move(space);
  return entry->second;
}

bool Machine::follows(uint32_t type) {
  return type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2 || type == PERF_RECORD_COMM ||
         type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT || type == PERF_RECORD_KSYMBOL;
}

bool Machine::apply(perfdata::Record record) {
  switch (record.type()) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2: {
      const auto mapping = perfdata::decode_map(record);
      // A guest's mappings would collide with the host's.
      if (mapping && (record.misc() & PERF_RECORD_MISC_CPUMODE_MASK) < PERF_RECORD_MISC_GUEST_KERNEL) map(*mapping);
      return mapping.has_value();
    }
    case PERF_RECORD_COMM: {
      const auto comm = perfdata::decode_comm(record);
      if (!comm) return false;
      // The old mappings stay after an exec: the rest of that system call is still sampled at an old address.
      Thread& renamed = thread(comm->pid, comm->tid);
      renamed.comm = intern_comm(comm->name);
      renamed.named = true;
      renamed.exited = false;
      return true;
    }
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT: {
      const auto task = perfdata::decode_task(record);
      if (task && record.type() == PERF_RECORD_FORK) fork(*task, record.misc() & PERF_RECORD_MISC_FORK_EXEC);
      if (task && record.type() == PERF_RECORD_EXIT) exit(task->tid);
      return task.has_value();
    }
    case PERF_RECORD_KSYMBOL:
      return apply_kernel_symbol(record);
    default:
      return true;
  }
}

void Machine::map(const perfdata::MapRecord& record) {
  symbols::Object* object = objects_.object_for(record);
  if (!object) return;
  const uint64_t end = record.start + std::min(record.length, UINT64_MAX - record.start);
  const bool by_address = record.kernel || object->kind() == symbols::ObjectKind::kJit;
  // Old kernels give the vdso its address as its offset.
  const uint64_t file_offset = object->kind() == symbols::ObjectKind::kVdso ? 0 : record.file_offset;
  const MappedRange range{record.start, end, by_address ? record.start : file_offset, object->shared_from_this()};
  if (record.kernel) return map_kernel(range);

  AddressSpace& space = *thread(record.pid, record.tid).space;
  const bool is_anonymous = object->kind() == symbols::ObjectKind::kJit;
  const std::vector<MappedRange> moved =
      is_anonymous ? text_moved_to(range, record.path, space) : std::vector<MappedRange>();
  // What a linker wrote nearly always has a build id.
  const bool may_be_generated = object->kind() == symbols::ObjectKind::kFile && object->build_id().empty();
  if (record.executable && (is_anonymous || may_be_generated))
    space.set_jit(objects_.jit_object_for(record.pid)->shared_from_this());
  map_into(space, range);
  for (const MappedRange& text : moved) map_into(space, text);
}

void Machine::map_into(AddressSpace& space, const MappedRange& range) {
  // After four billion mappings the numbers come round again, by when no cache remembers the early ones.
  last_generation_ = std::max(last_generation_ + 1, AddressSpace::kEmptyGeneration + 1);
  space.map(range, last_generation_);
}

void Machine::map_kernel(const MappedRange& range) {
  if (range.object->kind() == symbols::ObjectKind::kModule) {
    modules_.push_back(range);
    map_into(kernel_, range);
    return;
  }
  // A recorder that may not see kernel addresses gives an empty range. Old ones give one that covers the modules too.
  map_into(kernel_, range.end == 0 ? MappedRange{0, UINT64_MAX, 0, range.object} : range);
  for (const MappedRange& module : modules_) map_into(kernel_, module);
  modules_.clear();
}

bool Machine::apply_kernel_symbol(perfdata::Record record) {
  const auto symbol = perfdata::decode_kernel_symbol(record);
  if (!symbol) return false;
  if (symbol->removed) return true;
  symbols::Object* program = objects_.kernel_program(symbol->name, symbol->start, symbol->length);
  map_into(kernel_, {symbol->start, symbol->start + symbol->length, symbol->start, program->shared_from_this()});
  return true;
}

void Machine::fork(const perfdata::TaskRecord& task, bool synthesised) {
  const Thread parent = thread(task.parent_pid, task.parent_tid);
  if (task.tid == task.parent_tid) return;
  threads_.erase(task.tid);  // its id has been reused
  if (parent.named) threads_[task.tid] = {-1, task.tid, parent.comm, true, false, parent.space};
  Thread& child = thread(task.pid, task.tid);
  if (task.pid != task.parent_pid && task.pid == task.tid && !synthesised) *child.space = *parent.space;
}

void Machine::exit(int32_t tid) {
  const auto found = threads_.find(tid);
  if (found == threads_.end() || found->second.exited) return;
  found->second.exited = true;
  exited_.push_back(tid);
  if (exited_.size() > kExitedThreadsKept) forget_oldest_exited();
}

void Machine::forget_oldest_exited() {
  const auto found = threads_.find(exited_.front());
  exited_.pop_front();
  if (old_exits_ > 0) --old_exits_;
  if (found == threads_.end() || !found->second.exited) return;
  // New threads find their process's mappings through its first thread, even after that one has gone.
  const Thread& old = found->second;
  if (old.pid == old.tid && old.space.use_count() > 1)
    exited_.push_back(old.tid);
  else
    threads_.erase(found);
}

}  // namespace sonde::replay
