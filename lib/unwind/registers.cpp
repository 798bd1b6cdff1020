#include "registers.h"

#include <bit>

namespace sonde::unwind {
namespace {

constexpr uint8_t kIgnored = 255, kProgramCounter = 254;

uint8_t dwarf_number(Arch arch, unsigned perf_number) {
  // perf's order: ax bx cx dx si di bp sp ip, flags and six segments, r8 to r15.
  static constexpr uint8_t kX86[] = {0, 3, 2, 1, 4, 5, 6, 7, kProgramCounter};
  if (arch == Arch::kAArch64) return perf_number < 32 ? perf_number : perf_number == 32 ? kProgramCounter : kIgnored;
  if (perf_number < std::size(kX86)) return kX86[perf_number];
  return perf_number >= 16 && perf_number < 24 ? perf_number - 8 : kIgnored;
}

}  // namespace

std::optional<Arch> arch_named(std::string_view name) {
  if (name == "x86_64" || name == "amd64") return Arch::kX86_64;
  if (name == "aarch64" || name == "arm64") return Arch::kAArch64;
  return std::nullopt;
}

std::optional<Arch> host_arch() {
#if defined(__x86_64__)
  return Arch::kX86_64;
#elif defined(__aarch64__)
  return Arch::kAArch64;
#else
  return std::nullopt;
#endif
}

// Every general register, since hand-written code keeps the old stack pointer in any of them.
uint64_t register_mask(Arch arch) { return arch == Arch::kX86_64 ? 0xff01ff : 0x1ffffffff; }

std::optional<Registers> Registers::from_sample(Arch arch, uint64_t mask, const perfdata::Sample& sample) {
  if (sample.registers_abi != PERF_SAMPLE_REGS_ABI_64) return std::nullopt;
  Registers registers;
  for (size_t index = 0; mask && index < sample.registers.size(); mask &= mask - 1, ++index) {
    const uint8_t number = dwarf_number(arch, std::countr_zero(mask));
    if (number == kProgramCounter) registers.pc = sample.registers[index];
    if (number >= kRegisterCount) continue;
    registers.values[number] = sample.registers[index];
    registers.known |= uint64_t{1} << number;
  }
  if (!(registers.known >> register_numbers(arch).stack_pointer & 1)) return std::nullopt;
  return registers;
}

}  // namespace sonde::unwind
