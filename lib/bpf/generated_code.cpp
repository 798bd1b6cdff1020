#include "sonde/bpf/generated_code.h"

#include <bpf/bpf.h>

#include <algorithm>

#include "sonde/base/file.h"
#include "sonde/base/kallsyms.h"

namespace sonde::bpf {
namespace {

bool read_program_info(int program, bpf_prog_info& info) {
  uint32_t size = sizeof info;
  return bpf_obj_get_info_by_fd(program, &info, &size) == 0;
}

// A program is one function or several.
void add_function_sizes(int program, std::map<uint64_t, uint32_t>& sizes) {
  bpf_prog_info counts{};
  if (!read_program_info(program, counts)) return;
  const uint32_t count = std::min(counts.nr_jited_ksyms, counts.nr_jited_func_lens);
  std::vector<uint64_t> starts(count);
  std::vector<uint32_t> lengths(count);
  bpf_prog_info info{};
  info.nr_jited_ksyms = count;
  info.jited_ksyms = reinterpret_cast<uintptr_t>(starts.data());
  info.nr_jited_func_lens = count;
  info.jited_func_lens = reinterpret_cast<uintptr_t>(lengths.data());
  if (!read_program_info(program, info)) return;
  for (uint32_t index = 0; index < count; ++index) sizes[starts[index]] = lengths[index];
}

// Only root is told, and a program may be unloaded meanwhile. Sizes are then estimated.
std::map<uint64_t, uint32_t> sizes_of_loaded_functions() {
  std::map<uint64_t, uint32_t> sizes;
  for (uint32_t id = 0; bpf_prog_get_next_id(id, &id) == 0;)
    if (const int fd = bpf_prog_get_fd_by_id(id); fd >= 0) add_function_sizes(UniqueFd(fd).get(), sizes);
  return sizes;
}

}  // namespace

std::vector<GeneratedCode> generated_code_in(std::string_view kallsyms, const std::map<uint64_t, uint32_t>& sizes) {
  constexpr uint32_t kLargestTrampoline = 4096;
  std::vector<GeneratedCode> found;
  for_each_kallsyms_entry(kallsyms, [&](const KallsymsEntry& entry) {
    const bool is_bpf = entry.module == "[bpf]";
    if (!is_bpf && !entry.module.starts_with("[__builtin__")) return;
    const auto known = sizes.find(entry.address);
    found.push_back(
        {entry.address, known == sizes.end() ? kLargestTrampoline : known->second, is_bpf, std::string(entry.name)});
  });
  std::stable_sort(found.begin(), found.end(), [](const auto& a, const auto& b) { return a.start < b.start; });
  for (size_t next = 1; next < found.size(); ++next) {
    GeneratedCode& code = found[next - 1];
    code.size = std::min<uint64_t>(code.size, found[next].start - code.start);
  }
  return found;
}

Result<std::vector<GeneratedCode>> list_generated_code() {
  const std::string kallsyms = SONDE_TRY(read_file(kKallsymsPath));
  return generated_code_in(kallsyms, sizes_of_loaded_functions());
}

}  // namespace sonde::bpf
