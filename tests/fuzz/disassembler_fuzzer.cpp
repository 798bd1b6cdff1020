// Any bytes as machine code: the instructions must cover them exactly.
#include <elf.h>

#include <cstdlib>

#include "sonde/annotate/disassembler.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  for (const uint16_t machine : {EM_X86_64, EM_AARCH64}) {
    const auto instructions =
        sonde::annotate::disassemble(machine, {reinterpret_cast<const char*>(data), size}, 0, false);
    if (!instructions) std::abort();
    size_t covered = 0;
    for (const auto& instruction : *instructions) covered += instruction.bytes.size();
    if (covered != size) std::abort();
  }
  return 0;
}
