#include "made_up_format.h"

#include "sonde/base/text.h"
#include "wait_types.h"

namespace sonde::bpf {

MadeUpFormat::MadeUpFormat(uint16_t id) : id_(id) {
  add<uint16_t>("unsigned short common_type", offsetof(TracepointHeader, type));
  add<uint8_t>("unsigned char common_flags", offsetof(TracepointHeader, flags));
  add<uint8_t>("unsigned char common_preempt_count", offsetof(TracepointHeader, preempt_count));
  add<int32_t>("int common_pid", offsetof(TracepointHeader, tid));
}

void MadeUpFormat::add(std::string_view declaration, size_t offset, size_t size, bool is_signed) {
  std::string& fields = declaration.find(" common_") == std::string_view::npos ? own_fields_ : common_fields_;
  fields += fmt::format("\tfield:{};\toffset:{};\tsize:{};\tsigned:{:d};\n", declaration, offset, size, is_signed);
}

void MadeUpFormat::describe(std::string_view print_format, perfdata::Event& event,
                            capture::TracingData& tracing) const {
  std::string_view name = event.name;
  const std::string system(take_until(name, ':'));
  tracing.formats.push_back({system, fmt::format("name: {}\nID: {}\nformat:\n{}\n{}\nprint fmt: {}\n", name, id_,
                                                 common_fields_, own_fields_, print_format)});
  event.attr.type = PERF_TYPE_TRACEPOINT;
  event.attr.config = id_;
}

}  // namespace sonde::bpf
