#include "sonde/base/process.h"

#include <sys/uio.h>

#include <algorithm>

#include "sonde/base/file.h"
#include "sonde/base/text.h"

namespace sonde {

std::optional<std::string> stat_field(int32_t pid, StatField field) {
  const Result<std::string> text = read_file(fmt::format("/proc/{}/stat", pid));
  if (!text) return std::nullopt;
  // The name may have spaces and brackets of its own.
  const std::vector<std::string_view> fields = split(std::string_view(*text).substr(text->rfind(')') + 1), ' ');
  const size_t index = static_cast<size_t>(field) - static_cast<size_t>(StatField::kState);
  return index < fields.size() ? std::optional(std::string(fields[index])) : std::nullopt;
}

std::optional<uint64_t> stat_number(int32_t pid, StatField field) {
  const std::optional<std::string> text = stat_field(pid, field);
  return text ? parse_integer<uint64_t>(*text) : std::nullopt;
}

size_t read_process_memory(int32_t pid, uint64_t address, void* to, size_t size) {
  const iovec here{to, size};
  const iovec there{reinterpret_cast<void*>(address), size};
  return std::max<ssize_t>(::process_vm_readv(pid, &here, 1, &there, 1, 0), 0);
}

}  // namespace sonde
