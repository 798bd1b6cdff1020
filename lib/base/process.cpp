#include "sonde/base/process.h"

#include <sys/uio.h>

#include <algorithm>

#include <unistd.h>
#include <map>
#include <set>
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

std::vector<int> with_descendants(std::vector<int> pids) {
  std::multimap<int, int> children;
  // Without /proc there are no processes to be named either.
  for (const std::string& name : list_directory("/proc").value_or({})) {
    const std::optional<int> pid = parse_integer<int>(name);
    const std::optional<uint64_t> parent = pid ? stat_number(*pid, StatField::kParent) : std::nullopt;
    if (parent && *pid != ::getpid()) children.emplace(*parent, *pid);
  }
  std::set<int> seen(pids.begin(), pids.end());
  for (size_t next = 0; next < pids.size(); ++next) {
    const auto [first, last] = children.equal_range(pids[next]);
    for (auto child = first; child != last; ++child)
      if (seen.insert(child->second).second) pids.push_back(child->second);
  }
  return pids;
}

std::vector<Notice> descendants_left_out(const std::vector<int>& pids) {
  const size_t count = pids.empty() ? 0 : with_descendants(pids).size() - pids.size();
  if (count == 0) return {};
  return {{.message = count == 1 ? "the target has a child process that is left out"
                                 : fmt::format("the target has {} descendants that are left out", count),
           .hint = "add --tree to take in the processes that it has started already",
           .is_beyond_perf = true}};
}

size_t read_process_memory(int32_t pid, uint64_t address, void* to, size_t size) {
  const iovec here{to, size};
  const iovec there{reinterpret_cast<void*>(address), size};
  return std::max<ssize_t>(::process_vm_readv(pid, &here, 1, &there, 1, 0), 0);
}

}  // namespace sonde
