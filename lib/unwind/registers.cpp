// From the registers of a sample, in perf's numbering, to DWARF's.

#include "sonde/unwind/registers.h"

#include <bit>

namespace sonde::unwind {
namespace {

constexpr uint8_t kIgnored = 255;
constexpr uint8_t kProgramCounter = 254;

// perf's order on x86-64 is ax bx cx dx si di bp sp ip, then the flags and six segments, then r8 to r15.
constexpr uint8_t kX86FirstRegisters[] = {0, 3, 2, 1, 4, 5, 6, 7, kProgramCounter};
constexpr unsigned kX86PerfR8 = 16;
constexpr unsigned kX86DwarfR8 = 8;
constexpr unsigned kX86NumberedRegisters = 8;
// On AArch64 both count x0 to x30 and sp alike, and perf adds pc.
constexpr unsigned kArmPerfPc = 32;

constexpr uint64_t lowest_bits(unsigned count) { return (uint64_t{1} << count) - 1; }

uint8_t dwarf_number(Arch arch, unsigned perf_number) {
  if (arch == Arch::kAArch64) {
    if (perf_number < kArmPerfPc) return perf_number;
    return perf_number == kArmPerfPc ? kProgramCounter : kIgnored;
  }
  if (perf_number < std::size(kX86FirstRegisters)) return kX86FirstRegisters[perf_number];
  const unsigned after_r8 = perf_number - kX86PerfR8;
  return after_r8 < kX86NumberedRegisters ? kX86DwarfR8 + after_r8 : kIgnored;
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
uint64_t register_mask(Arch arch) {
  if (arch == Arch::kAArch64) return lowest_bits(kArmPerfPc + 1);
  return lowest_bits(std::size(kX86FirstRegisters)) | lowest_bits(kX86NumberedRegisters) << kX86PerfR8;
}

std::optional<Registers> Registers::from_sample(Arch arch, uint64_t mask, const perfdata::Sample& sample) {
  if (sample.registers_abi != PERF_SAMPLE_REGS_ABI_64) return std::nullopt;
  Registers registers;
  for (size_t index = 0; mask && index < sample.registers.size(); ++index) {
    const uint8_t number = dwarf_number(arch, std::countr_zero(mask));
    mask &= mask - 1;  // clears the lowest bit
    if (number == kProgramCounter) registers.pc = sample.registers[index];
    if (number >= kRegisterCount) continue;
    registers.values[number] = sample.registers[index];
    registers.known |= uint64_t{1} << number;
  }
  if (!(registers.known >> register_numbers(arch).stack_pointer & 1)) return std::nullopt;
  return registers;
}

}  // namespace sonde::unwind
