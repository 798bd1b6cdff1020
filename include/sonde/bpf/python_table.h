// What the kernel unwinder needs to read Python's frames, in the memory that it shares with the recorder.
#pragma once

#include <cstdint>

struct PythonBuild;
struct SharedPython;

namespace sonde::bpf {

// Builds are added by one thread at a time.
class PythonTable {
 public:
  explicit PythonTable(SharedPython& shared) : shared_(shared) {}

  // It may take the place of another, which is added again with the next process that has it.
  void add_build(const PythonBuild& build);
  // A process is known by the start of its first stack, which is the same in every PID namespace and after a fork.
  void add_hint(uint64_t stack_start, uint64_t address_in_interpreter);
  // Has every code object described again when it is next seen.
  void forget_codes();

 private:
  SharedPython& shared_;
  uint32_t builds_added_ = 0;
};

}  // namespace sonde::bpf
