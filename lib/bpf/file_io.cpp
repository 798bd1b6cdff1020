#include "sonde/bpf/file_io.h"

#include "shared.h"

namespace sonde::embedded {
std::string_view file_io_program();
}

namespace sonde::bpf {
namespace {

constexpr std::string_view kEventNames[kFileIoKinds] = {"generic_file_aio_read", "generic_file_aio_write",
                                                        "file_io_failed"};

std::string field(std::string_view declaration, size_t offset, size_t size, bool is_signed = false) {
  return fmt::format("\tfield:{};\toffset:{};\tsize:{};\tsigned:{:d};\n", declaration, offset, size, is_signed);
}

// Script handlers get the fields after the blank line as arguments, so anything further goes before it.
std::string format_of(int kind) {
  using Record = FileIoRecord;
  std::string text = fmt::format("name: {}\nID: {}\nformat:\n", kEventNames[kind], kFirstFileIoId + kind);
  text += field("unsigned short common_type", offsetof(Record, type), 2);
  text += field("unsigned char common_flags", offsetof(Record, flags), 1);
  text += field("unsigned char common_preempt_count", offsetof(Record, preempt_count), 1);
  text += field("int common_pid", offsetof(Record, tid), 4, true);
  text += field("u64 common_duration", offsetof(Record, duration), 8);
  text += field("u64 common_inode", offsetof(Record, inode), 8);
  text += field("u32 common_device", offsetof(Record, device), 4) + '\n';
  text += field("long long pos", offsetof(Record, position), 8, true);
  if (kind == kFileFailure)
    text += field("u32 error", offsetof(Record, failure.error), 4) +
            field("u32 is_write", offsetof(Record, failure.is_write), 4);
  else
    text += field("u64 bytes", offsetof(Record, bytes), 8);
  text += field("__data_loc char[] fname", offsetof(Record, path_location), 4) + "\nprint fmt: ";
  text += kind == kFileFailure
              ? R"("pos=%lld error=%u is_write=%u fname=%s", REC->pos, REC->error, REC->is_write, __get_str(fname))"
              : R"("pos=%lld bytes=%llu fname=%s", REC->pos, REC->bytes, __get_str(fname))";
  return text + '\n';
}

}  // namespace

Program file_io_program(bool all_files) {
  Program program{embedded::file_io_program(), {}, all_files};
  for (const std::string_view name : kEventNames) program.events.push_back(output_event(fmt::format("vfs:{}", name)));
  return program;
}

void describe_file_io(perfdata::Metadata& metadata, capture::TracingData& tracing) {
  for (int kind = 0; kind < kFileIoKinds; ++kind) {
    metadata.events[kind].attr.type = PERF_TYPE_TRACEPOINT;
    metadata.events[kind].attr.config = kFirstFileIoId + kind;
    tracing.formats.push_back({"vfs", format_of(kind)});
  }
}

}  // namespace sonde::bpf
