// The code that the kernel has made while running: BPF programs, and the trampolines of BPF, ftrace and kprobes.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "sonde/base/result.h"

namespace sonde::bpf {

struct GeneratedCode {
  uint64_t start;
  uint32_t size;
  bool is_bpf;
  std::string name;

  bool operator==(const GeneratedCode&) const = default;
};

// By address. kallsyms has no sizes: what is not in `sizes` ends at the next symbol, or after a page.
std::vector<GeneratedCode> generated_code_in(std::string_view kallsyms, const std::map<uint64_t, uint32_t>& sizes);
// That of the running kernel, which takes it tens of milliseconds to list.
Result<std::vector<GeneratedCode>> list_generated_code();

}  // namespace sonde::bpf
