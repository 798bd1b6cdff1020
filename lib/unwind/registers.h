// The DWARF numbers of the registers that unwinding follows.
#pragma once

#include "sonde/unwind/unwinder.h"

namespace sonde::unwind {

struct RegisterNumbers {
  uint8_t stack_pointer, frame_pointer, return_address, extra;
};

constexpr RegisterNumbers register_numbers(Arch arch) {
  return arch == Arch::kX86_64 ? RegisterNumbers{7, 6, 16, 3} : RegisterNumbers{31, 29, 30, 30};
}

}  // namespace sonde::unwind
