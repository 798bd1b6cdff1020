#include "record_text.h"

#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "sonde/base/escape.h"
#include "sonde/base/text.h"

namespace sonde::script {
namespace {

// C's %#x, which gives zero no prefix.
std::string c_hex(uint64_t value) { return value ? fmt::format("{:#x}", value) : "0"; }

std::string describe_map(perfdata::Record record) {
  const auto map = perfdata::decode_map(record);
  if (!map) return "";
  const std::string range = fmt::format(" {}/{}: [{}({}) @ {}", map->pid, map->tid, c_hex(map->start),
                                        c_hex(map->length), c_hex(map->file_offset));
  if (record.type() == PERF_RECORD_MMAP)
    return fmt::format("{}]: {} {}", range, map->executable ? 'x' : 'r', map->path);
  const uint32_t protection = map->protection;
  const std::string identity = record.misc() & PERF_RECORD_MISC_MMAP_BUILD_ID
                                   ? '<' + to_hex(map->build_id) + '>'
                                   : fmt::format("{:02x}:{:02x} {} {}", major(map->device), minor(map->device),
                                                 map->inode, map->inode_generation);
  return fmt::format("{} {}]: {}{}{}{} {}", range, identity, protection & PROT_READ ? 'r' : '-',
                     protection & PROT_WRITE ? 'w' : '-', protection & PROT_EXEC ? 'x' : '-',
                     map->flags & MAP_SHARED ? 's' : 'p', map->path);
}

std::string describe_switch(perfdata::Record record) {
  const bool out = record.misc() & PERF_RECORD_MISC_SWITCH_OUT;
  const char* how_out = record.misc() & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? " OUT preempt" : " OUT        ";
  const char* direction = out ? how_out : " IN         ";
  if (record.type() == PERF_RECORD_SWITCH) return direction;
  ByteReader body(record.body());
  const auto pid = body.read<int32_t>();
  const auto tid = body.read<int32_t>();
  return fmt::format("{}  {} pid/tid: {:5}/{:<5}", direction, out ? "next" : "prev", pid, tid);
}

std::string describe_namespaces(perfdata::Record record) {
  constexpr size_t kInLine = 4;
  const auto spaces = perfdata::decode_namespaces(record);
  if (!spaces) return "";
  const size_t count = spaces->links.size() / 2;
  std::string text = fmt::format(" {}/{} - nr_namespaces: {}\n\t\t[", spaces->pid, spaces->tid, count);
  for (size_t index = 0; index < count; ++index) {
    if (index > 0) text += index % kInLine == 0 ? ", \n\t\t " : ", ";
    const std::string_view name =
        index < std::size(perfdata::kNamespaceNames) ? perfdata::kNamespaceNames[index] : "UNKNOWN";
    text += fmt::format("{}/{}: {}/{}", index, name, spaces->links[2 * index], c_hex(spaces->links[2 * index + 1]));
  }
  return text + ']';
}

std::string describe_program(perfdata::Record record) {
  ByteReader body(record.body());
  if (record.type() == PERF_RECORD_BPF_EVENT) {
    const uint16_t type = body.u16(), flags = body.u16();
    return fmt::format(" type {}, flags {}, id {}", type, flags, body.u32());
  }
  const uint64_t address = body.u64();
  const uint32_t length = body.u32();
  const uint16_t type = body.u16(), flags = body.u16();
  return fmt::format(" addr {:x} len {} type {} flags {:#x} name {}", address, length, type, flags,
                     until_nul(body.rest()));
}

// The replay has skipped, and counted, the records that do not decode.
std::string describe_body(perfdata::Record record) {
  switch (record.type()) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
      return describe_map(record);
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
      return describe_switch(record);
    case PERF_RECORD_LOST:
      return fmt::format(" lost {}", perfdata::lost_count(record));
    case PERF_RECORD_KSYMBOL:
    case PERF_RECORD_BPF_EVENT:
      return describe_program(record);
    case PERF_RECORD_CGROUP: {
      const auto cgroup = perfdata::decode_cgroup(record).value_or(perfdata::CgroupRecord{});
      return fmt::format(" cgroup: {} {}", cgroup.id, cgroup.path);
    }
    case PERF_RECORD_COMM: {
      const auto comm = perfdata::decode_comm(record).value_or(perfdata::CommRecord{});
      return fmt::format("{}: {}:{}/{}", record.misc() & PERF_RECORD_MISC_COMM_EXEC ? " exec" : "", comm.name, comm.pid,
                         comm.tid);
    }
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT: {
      const auto task = perfdata::decode_task(record).value_or(perfdata::TaskRecord{});
      return fmt::format("({}:{}):({}:{})", task.pid, task.tid, task.parent_pid, task.parent_tid);
    }
    default:
      return "";
  }
}

}  // namespace

std::string describe_record(perfdata::Record record) {
  const std::string body =
      record.type() == PERF_RECORD_NAMESPACES ? describe_namespaces(record) : printable(describe_body(record));
  return fmt::format("PERF_RECORD_{}{}", perfdata::record_type_name(record.type()), body);
}

}  // namespace sonde::script
