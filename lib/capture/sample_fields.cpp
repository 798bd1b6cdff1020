#include "sonde/capture/sample_fields.h"

#include <linux/perf_event.h>
#include <sys/utsname.h>

#include <algorithm>

#include "sonde/base/text.h"
#include "sonde/perfdata/registers.h"

namespace sonde::capture {
namespace {

// By bit. A 64-bit kernel refuses the four segment registers that it does not save, so those have no name here.
std::vector<std::string> host_registers() {
  utsname host{};
  ::uname(&host);
  std::vector<std::string> names = perfdata::register_names(host.machine);
  for (std::string& name : names)
    if (name == "DS" || name == "ES" || name == "FS" || name == "GS") name.clear();
  return names;
}

}  // namespace

Result<uint64_t> parse_branch_filter(std::string_view text) {
  // By bit, as the kernel has them.
  const std::vector<std::string> names = {
      "u",    "k",     "hv",      "any",  "any_call", "any_ret",   "ind_call",  "abort_tx", "in_tx", "no_tx",
      "cond", "stack", "ind_jmp", "call", "no_flags", "no_cycles", "save_type", "hw_index", "priv",  "counter"};
  uint64_t filter = 0;
  for (const std::string_view word : split(text, ',')) {
    const auto name = std::ranges::find(names, lower_case(word));
    if (name == names.end())
      return usage_error("there is no kind of branch '{}'", word)
          .with_hint(suggest(word, names, "choose from " + join(names, ", ")));
    filter |= uint64_t{1} << (name - names.begin());
  }
  const bool has_only_levels = (filter & ~uint64_t{PERF_SAMPLE_BRANCH_PLM_ALL}) == 0;
  return has_only_levels ? filter | PERF_SAMPLE_BRANCH_ANY : filter;
}

std::string available_registers() {
  std::vector<std::string> names = host_registers();
  std::erase(names, "");
  return join(names, " ");
}

Result<uint64_t> parse_registers(std::string_view text) {
  const std::vector<std::string> names = host_registers();
  if (text == "?") return usage_error("available registers: {}", available_registers());
  const std::string wanted = lower_case(text.empty() ? available_registers() : text);
  uint64_t mask = 0;
  for (const std::string_view word : split(wanted, text.empty() ? ' ' : ',')) {
    const auto name = std::ranges::find(names, word, lower_case);
    if (name == names.end())
      return usage_error("there is no register '{}'", word).with_hint("available registers: " + available_registers());
    mask |= uint64_t{1} << (name - names.begin());
  }
  if (mask == 0) return usage_error("sonde does not know this machine's registers");
  return mask;
}

}  // namespace sonde::capture
