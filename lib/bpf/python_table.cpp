#include "sonde/bpf/python_table.h"

#include <atomic>

#include "unwinder_shared.h"

namespace sonde::bpf {

void PythonTable::add_build(const PythonBuild& build) {
  PythonBuild* chosen = &shared_.builds[python_build_slot(build.size, builds_added_)];
  for (uint32_t probe = 0; probe < kPythonBuildProbes; ++probe) {
    PythonBuild& slot = shared_.builds[python_build_slot(build.size, probe)];
    if (slot.size == build.size && slot.modified_at == build.modified_at) return;
    if (slot.size == 0) chosen = &slot;
  }
  // No file matches it until it is whole.
  PythonBuild unmatched = build;
  unmatched.size = 0;
  std::atomic_ref(chosen->size).store(0);
  *chosen = unmatched;
  std::atomic_ref(chosen->size).store(build.size);
  ++builds_added_;
}

void PythonTable::add_hint(uint64_t stack_start, uint64_t address_in_interpreter) {
  shared_.hints[python_hint_slot(stack_start)] = address_in_interpreter;
}

void PythonTable::forget_codes() { std::atomic_ref(shared_.generation).fetch_add(1); }

}  // namespace sonde::bpf
