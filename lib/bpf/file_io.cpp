#include "sonde/bpf/file_io.h"

#include <type_traits>

#include "made_up_format.h"
#include "shared.h"

namespace sonde::embedded {
std::string_view file_io_program();
std::string_view file_io_stacks_program();
}  // namespace sonde::embedded

namespace sonde::bpf {
namespace {

constexpr std::string_view kEventNames[kFileIoKinds] = {"generic_file_aio_read", "generic_file_aio_write",
                                                        "file_io_failed", "file_sync"};

void describe_kind(int kind, perfdata::Event& event, capture::TracingData& tracing) {
  using Record = FileIoRecord;
  MadeUpFormat format(kFirstFileIoId + kind);
  format.add<uint64_t>("u64 common_duration", offsetof(Record, duration));
  format.add<uint64_t>("u64 common_inode", offsetof(Record, inode));
  format.add<uint32_t>("u32 common_device", offsetof(Record, device));
  if (kind != kFileSync) format.add<int64_t>("long long pos", offsetof(Record, position));
  std::string_view print = R"("pos=%lld bytes=%llu fname=%s", REC->pos, REC->bytes, __get_str(fname))";
  if (kind == kFileFailure) {
    format.add<uint32_t>("u32 error", offsetof(Record, failure.error));
    format.add<uint32_t>("u32 is_write", offsetof(Record, failure.is_write));
    print = R"("pos=%lld error=%u is_write=%u fname=%s", REC->pos, REC->error, REC->is_write, __get_str(fname))";
  } else if (kind == kFileSync) {
    format.add<uint32_t>("u32 error", offsetof(Record, sync.error));
    format.add<uint32_t>("u32 datasync", offsetof(Record, sync.only_data));
    print = R"("error=%u datasync=%u fname=%s", REC->error, REC->datasync, __get_str(fname))";
  } else {
    format.add<uint64_t>("u64 bytes", offsetof(Record, bytes));
  }
  format.add<uint32_t>("__data_loc char[] fname", offsetof(Record, path_location));
  format.describe(print, event, tracing);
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
  for (int kind = 0; kind < kFileIoKinds; ++kind) describe_kind(kind, metadata.events[kind], tracing);
}

}  // namespace sonde::bpf
