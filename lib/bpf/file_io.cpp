#include "sonde/bpf/file_io.h"

#include <type_traits>

#include "shared.h"

namespace sonde::embedded {
std::string_view file_io_program();
std::string_view file_io_stacks_program();
}  // namespace sonde::embedded

namespace sonde::bpf {
namespace {

constexpr std::string_view kEventNames[kFileIoKinds] = {"generic_file_aio_read", "generic_file_aio_write",
                                                        "file_io_failed"};

template <typename Type>
std::string field(std::string_view declaration, size_t offset) {
  return fmt::format("\tfield:{};\toffset:{};\tsize:{};\tsigned:{:d};\n", declaration, offset, sizeof(Type),
                     std::is_signed_v<Type>);
}

// Script handlers get the fields after the blank line as arguments, so anything further goes before it.
std::string format_of(int kind) {
  using Record = FileIoRecord;
  std::string text = fmt::format("name: {}\nID: {}\nformat:\n", kEventNames[kind], kFirstFileIoId + kind);
  text += field<uint16_t>("unsigned short common_type", offsetof(Record, type));
  text += field<uint8_t>("unsigned char common_flags", offsetof(Record, flags));
  text += field<uint8_t>("unsigned char common_preempt_count", offsetof(Record, preempt_count));
  text += field<int32_t>("int common_pid", offsetof(Record, tid));
  text += field<uint64_t>("u64 common_duration", offsetof(Record, duration));
  text += field<uint64_t>("u64 common_inode", offsetof(Record, inode));
  text += field<uint32_t>("u32 common_device", offsetof(Record, device)) + '\n';
  text += field<int64_t>("long long pos", offsetof(Record, position));
  if (kind == kFileFailure)
    text += field<uint32_t>("u32 error", offsetof(Record, failure.error)) +
            field<uint32_t>("u32 is_write", offsetof(Record, failure.is_write));
  else
    text += field<uint64_t>("u64 bytes", offsetof(Record, bytes));
  text += field<uint32_t>("__data_loc char[] fname", offsetof(Record, path_location)) + "\nprint fmt: ";
  text += kind == kFileFailure
              ? R"("pos=%lld error=%u is_write=%u fname=%s", REC->pos, REC->error, REC->is_write, __get_str(fname))"
              : R"("pos=%lld bytes=%llu fname=%s", REC->pos, REC->bytes, __get_str(fname))";
  return text + '\n';
}

}  // namespace

Program file_io_program(bool all_files) {
  Program program{.object = embedded::file_io_program(),
                  .object_with_stacks = embedded::file_io_stacks_program(),
                  .option = all_files};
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
