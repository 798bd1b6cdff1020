// What the machine that we run on can say about its kernel and its live processes.
#include <elf.h>
#include <sys/auxv.h>

#include "sonde/base/bytes.h"
#include "sonde/base/text.h"
#include "sonde/symbols/object_store.h"

namespace sonde::symbols {
namespace {

// "" where there are no notes to read, as for a kernel that was built without them or a module that is not loaded.
std::string build_id_in_file(const std::string& notes_path) {
  const Result<std::string> notes = read_file(notes_path);
  return notes ? build_id_in_notes(*notes) : "";
}

}  // namespace

std::string perf_map_path_inside(int32_t pid) {
  const Result<std::string> status = read_file(fmt::format("/proc/{}/status", pid));
  if (!status) return "";  // it has ended
  const size_t found = status->find("\nNSpid:");
  if (found == std::string::npos) return "";
  std::string_view rest = std::string_view(*status).substr(found + 1);
  return fmt::format("/tmp/perf-{}.map", split(take_until(rest, '\n'), '\t').back());
}

std::vector<std::string> paths_through_process(int32_t pid, std::string_view path, uint64_t start, uint64_t end) {
  return {fmt::format("/proc/{}/root{}", pid, path), fmt::format("/proc/{}/map_files/{:x}-{:x}", pid, start, end),
          fmt::format("/proc/{}/exe", pid)};
}

std::string running_kernel_build_id() { return build_id_in_file("/sys/kernel/notes"); }

std::string running_module_build_id(std::string_view bracketed_name) {
  if (!bracketed_name.starts_with('[') || bracketed_name.find('/') != std::string_view::npos) return "";
  const std::string_view name = bracketed_name.substr(1, bracketed_name.size() - 2);
  return build_id_in_file(fmt::format("/sys/module/{}/notes/.note.gnu.build-id", name));
}

std::string_view own_vdso() {
  const auto* start = reinterpret_cast<const char*>(::getauxval(AT_SYSINFO_EHDR));
  if (!start) return {};
  const auto header = load<Elf64_Ehdr>(start);
  return {start, header.e_shoff + size_t{header.e_shnum} * header.e_shentsize};  // the section headers come last
}

}  // namespace sonde::symbols
