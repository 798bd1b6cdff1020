// Choosing a module's lines by their ends must give what parsing every line gives.
#include "sonde/base/kallsyms.h"
#include "sonde/record/kernel_stacks.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  constexpr std::string_view kModule = "[m]";
  size_t parsed = 0;
  sonde::for_each_kallsyms_entry(text, [&](const sonde::KallsymsEntry& entry) {
    if (entry.address == 0 || entry.name.empty()) __builtin_trap();
    if (entry.module == kModule) ++parsed;
  });
  size_t chosen = 0;
  sonde::for_each_kallsyms_entry(text, kModule, [&](const sonde::KallsymsEntry&) { ++chosen; });
  if (chosen != parsed) __builtin_trap();
  // The kernel's stacks by name are turned into addresses with it.
  const std::string stack(text.substr(size / 2));
  if (sonde::record::kernel_stack_addresses({&stack, 1}, text.substr(0, size / 2)).size() != 1) __builtin_trap();
  return 0;
}
