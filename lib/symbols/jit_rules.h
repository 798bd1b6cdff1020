// The unwind rule at one address of generated code.
#pragma once

#include "cfi.h"
#include "jit_object.h"

namespace sonde::symbols {

struct JitAddress {
  uint64_t address, time;
};

// From the jitdump's unwind record, else from the instructions, which the jitdump or the running process may have.
unwind::Rule rule_in_jit(const JitObject& jit, unwind::Arch arch, JitAddress where, unwind::Query query,
                         ExpressionStore& store);

}  // namespace sonde::symbols
