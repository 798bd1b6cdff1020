// Rules from instructions, beside those that the compiler wrote for the C library.
#include "sonde/symbols/frame_rules.h"

#include <dlfcn.h>

#include <clocale>

#include "sonde/symbols/function_bounds.h"
#include "sonde/symbols/object_store.h"
#include "sonde/unwind/instruction.h"
#include "sonde/unwind/registers.h"
#include "test_support.h"

namespace sonde::symbols {
namespace {

TEST(FrameRules, InstructionsGiveTheFramesThatTheCompilerDescribed) {
  constexpr size_t kFunctionStride = 23, kInstructionStride = 17;
  Dl_info library;
  ASSERT_TRUE(::dladdr(reinterpret_cast<void*>(&localeconv), &library));
  const perfdata::Metadata metadata;
  ObjectStore store(metadata, {});
  const Object& libc = *store.object_for({.pid = 1, .length = 1, .path = library.dli_fname, .executable = true});
  const unwind::Arch arch = unwind::host_arch().value();
  const FunctionBounds& bounds = *libc.function_bounds();

  size_t functions = 0, instructions = 0, compared = 0, same = 0;
  for (auto start = bounds.next_start(0); start; start = bounds.next_start(*start)) {
    ++functions;
    if (functions % kFunctionStride != 0) continue;
    const uint64_t end = bounds.around(*start).value().end;
    for (uint64_t address = *start; address < end; ++instructions) {
      const auto instruction = unwind::decode(arch, libc.elf()->bytes_at(address, end - address));
      ASSERT_TRUE(instruction) << std::hex << address;
      const uint64_t offset = libc.elf()->bytes_at(address, 1).data() - libc.elf()->image().data();
      address += instruction->size;
      if (instructions % kInstructionStride != 0 || instruction->flow == unwind::Instruction::Flow::kPadding) continue;
      const unwind::Rule written = libc.frame_rules().rule_at_offset(offset, arch);
      const unwind::Rule inferred = libc.frame_rules().rule_at_offset(offset, arch, {.stack_pointer_only = true});
      if (written.cfa.base != unwind::register_numbers(arch).stack_pointer) continue;
      ++compared;
      if (inferred.cfa == written.cfa) ++same;
    }
  }
  EXPECT_GT(compared, 300U);
  EXPECT_GE(same * 100, compared * 98) << same << " of " << compared;
}

}  // namespace
}  // namespace sonde::symbols
