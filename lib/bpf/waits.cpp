#include "sonde/bpf/waits.h"

#include <bpf/libbpf.h>

#include <bit>

#include "made_up_format.h"
#include "sonde/base/bytes.h"
#include "sonde/capture/limits.h"
#include "wait_types.h"

namespace sonde::embedded {
std::string_view locks_program();
std::string_view locks_stacks_program();
std::string_view wakers_program();
std::string_view wakers_stacks_program();
}  // namespace sonde::embedded

namespace sonde::bpf {
namespace {

void describe_lock_wait(perfdata::Event& event, capture::TracingData& tracing) {
  using Record = LockWaitRecord;
  MadeUpFormat format(kLockWaitId);
  format.add<uint64_t>("void * lock_addr", offsetof(Record, address));
  format.add<uint64_t>("u64 duration", offsetof(Record, duration));
  format.add<uint64_t>("u64 inode", offsetof(Record, inode));
  format.add<uint64_t>("u64 offset", offsetof(Record, offset));
  format.add<uint32_t>("u32 device", offsetof(Record, device));
  format.add<uint32_t>("unsigned int flags", offsetof(Record, flags));
  format.add<int64_t>("long long ret", offsetof(Record, result));
  format.describe(R"("lock_addr=%p flags=0x%x duration=%llu ret=%lld", REC->lock_addr, REC->flags, REC->duration, )"
                  "REC->ret",
                  event, tracing);
}

void describe_waking(uint16_t id, perfdata::Event& event, capture::TracingData& tracing) {
  using Record = WakingRecord;
  MadeUpFormat format(id);
  if (id == kLockReleaseId) format.add<uint64_t>("void * lock_addr", offsetof(Record, address));
  format.add<int32_t>("int woken_pid", offsetof(Record, woken));
  format.add<uint32_t>("u32 is_traced", offsetof(Record, is_traced));
  format.add<decltype(Record::comm)>("char waker_comm[16]", offsetof(Record, comm));
  format.describe(R"("waker_comm=%s woken_pid=%d", REC->waker_comm, REC->woken_pid)", event, tracing);
}

Status choose_lock_programs(bpf_object& object, LocksSeen seen) {
  const std::pair<const char*, bool> choices[] = {{"on_event_contended", seen.kernel},
                                                  {"on_event_acquired", seen.kernel},
                                                  {"on_futex", seen.futexes},
                                                  {"on_event_futex", seen.futexes}};
  for (const auto& [name, is_wanted] : choices)
    if (const int code = bpf_program__set_autoload(bpf_object__find_program_by_name(&object, name), is_wanted))
      return system_error(-code, "cannot choose among the BPF programs for locks");
  const uint64_t page_bits = std::countr_zero(capture::page_size());
  return set_constants(object, ".rodata.locks", bytes_of(page_bits));
}

}  // namespace

Program lock_program(LocksSeen seen) {
  return {.object = embedded::locks_program(),
          .object_with_stacks = embedded::locks_stacks_program(),
          .events = {output_event(std::string(kLockWaitName)), output_event(std::string(kLockReleaseName))},
          .option = seen.kernel,
          .before_loading = [seen](bpf_object& object) { return choose_lock_programs(object, seen); }};
}

void describe_locks(perfdata::Metadata& metadata, capture::TracingData& tracing) {
  describe_lock_wait(metadata.events[kLockWaitEvent], tracing);
  describe_waking(kLockReleaseId, metadata.events[kLockReleaseEvent], tracing);
}

Program waker_program() {
  return {.object = embedded::wakers_program(),
          .object_with_stacks = embedded::wakers_stacks_program(),
          .events = {output_event(std::string(kWakerName))}};
}

void describe_waker(perfdata::Event& event, capture::TracingData& tracing) {
  describe_waking(kWakerId, event, tracing);
}

}  // namespace sonde::bpf
