#include "sonde/record/kernel_stacks.h"

#include <absl/container/flat_hash_map.h>

#include "sonde/base/file.h"
#include "sonde/base/kallsyms.h"
#include "sonde/base/text.h"

namespace sonde::record {
namespace {

struct NamedCall {
  std::string_view function, module;
  uint64_t offset;
};

// Each line is "[<0>] FUNCTION+0xOFFSET/0xSIZE", with " [MODULE]" after a module's.
std::vector<NamedCall> parse_kernel_stack(std::string_view text) {
  std::vector<NamedCall> calls;
  while (!text.empty()) {
    std::string_view line = take_until(text, '\n');
    take_until(line, ' ');
    const std::string_view function = take_until(line, '+');
    const std::optional<uint64_t> offset = parse_integer<uint64_t>(take_until(line, '/'), 16);
    take_until(line, ' ');
    if (!offset) break;
    calls.push_back({function, line, *offset});
  }
  return calls;
}

struct NamedStart {
  uint64_t address = 0;
  unsigned functions = 0;  // with that name
};

}  // namespace

std::string kallsyms_for_stacks() {
  if (!read_file("/proc/self/stack")) return "";
  auto text = read_file(kKallsymsPath);
  return text ? text.take() : "";
}

std::string read_kernel_stack(const capture::Thread& thread) {
  auto text = read_file(fmt::format("/proc/{}/task/{}/stack", thread.pid, thread.tid));
  return text ? text.take() : "";  // it has exited
}

std::vector<std::vector<uint64_t>> kernel_stack_addresses(std::span<const std::string> stacks,
                                                          std::string_view kallsyms) {
  absl::flat_hash_map<std::pair<std::string_view, std::string_view>, NamedStart> starts;
  for (const std::string& stack : stacks)
    for (const NamedCall& call : parse_kernel_stack(stack)) starts.try_emplace({call.function, call.module});
  for_each_kallsyms_entry(starts.empty() ? "" : kallsyms, [&](const KallsymsEntry& entry) {
    if (const auto wanted = starts.find({entry.name, entry.module}); wanted != starts.end())
      wanted->second = {entry.address, wanted->second.functions + 1};
  });

  std::vector<std::vector<uint64_t>> all;
  for (const std::string& stack : stacks) {
    std::vector<uint64_t>& addresses = all.emplace_back();
    for (const NamedCall& call : parse_kernel_stack(stack)) {
      const NamedStart& start = starts.at({call.function, call.module});
      if (start.functions == 0) break;
      // This may be a namesake, which the offset could lead out of.
      addresses.push_back(start.address + (start.functions == 1 ? call.offset : 1));
    }
  }
  return all;
}

}  // namespace sonde::record
