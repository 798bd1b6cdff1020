#include "sonde/runtimes/runtime.h"

#include <algorithm>

namespace sonde::runtimes {

bool Host::has_set(std::string_view variable) const {
  return std::ranges::any_of(environment, [&](const auto& set) { return set.first == variable; });
}

bool Process::is_own(uint64_t address) const {
  return std::ranges::any_of(own_code_,
                             [&](const auto& code) { return address >= code.first && address < code.second; });
}

bool Process::has_own_frame(const Stack& stack) const {
  return std::ranges::any_of(stack.addresses, [this](uint64_t address) { return is_own(address); });
}

void Process::mark_own_frames(const Stack& stack, size_t first, Edits& edits) const {
  for (size_t position = first; position < stack.addresses.size(); ++position)
    if (is_own(stack.addresses[position])) edits.mark_own(position);
}

}  // namespace sonde::runtimes
