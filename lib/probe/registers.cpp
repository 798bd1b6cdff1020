#include "registers.h"

#include <elf.h>

#include "sonde/base/text.h"

namespace sonde::probe {
namespace {

struct X86Register {
  std::string_view name, low_byte;
  uint16_t slot;  // in pt_regs
};

// By DWARF's numbers.
constexpr X86Register kX86Registers[] = {{"ax", "al", 10},   {"dx", "dl", 12},   {"cx", "cl", 11},   {"bx", "bl", 5},
                                         {"si", "sil", 13},  {"di", "dil", 14},  {"bp", "bpl", 4},   {"sp", "spl", 19},
                                         {"r8", "r8b", 9},   {"r9", "r9b", 8},   {"r10", "r10b", 7}, {"r11", "r11b", 6},
                                         {"r12", "r12b", 3}, {"r13", "r13b", 2}, {"r14", "r14b", 1}, {"r15", "r15b", 0},
                                         {"ip", "ip", 16}};
constexpr unsigned kX86StackPointer = 7, kX86ProgramCounter = 16;
constexpr unsigned kX86Arguments[] = {5, 4, 1, 2, 8, 9};
constexpr unsigned kArmLinkRegister = 30, kArmStackPointer = 31, kArmProgramCounter = 32, kArmArguments = 8;
constexpr int64_t kSlotBytes = 8;

std::optional<unsigned> x86_register(std::string_view name) {
  for (unsigned number = 0; number < std::size(kX86Registers); ++number) {
    const X86Register& known = kX86Registers[number];
    const bool is_wider = (name.starts_with('r') || name.starts_with('e')) && name.substr(1) == known.name;
    const bool is_narrower =
        (name.ends_with('d') || name.ends_with('w')) && name.substr(0, name.size() - 1) == known.name;
    if (name == known.name || name == known.low_byte || (known.name.starts_with('r') ? is_narrower : is_wider))
      return number;
  }
  return std::nullopt;
}

std::optional<unsigned> arm_register(std::string_view name) {
  if (name == "lr") return kArmLinkRegister;
  if (name == "sp") return kArmStackPointer;
  if (name == "pc") return kArmProgramCounter;
  if (!name.starts_with('x') && !name.starts_with('w')) return std::nullopt;
  const auto number = parse_integer<unsigned>(name.substr(1));
  return number && *number <= kArmLinkRegister ? number : std::nullopt;
}

}  // namespace

uint16_t host_machine() {
#if defined(__x86_64__)
  return EM_X86_64;
#elif defined(__aarch64__)
  return EM_AARCH64;
#else
  return EM_NONE;
#endif
}

bool has_known_registers(uint16_t machine) { return machine == EM_X86_64 || machine == EM_AARCH64; }

std::optional<unsigned> register_number(std::string_view name, uint16_t machine) {
  if (name.starts_with('%')) name.remove_prefix(1);
  if (machine == EM_X86_64) return x86_register(name);
  return machine == EM_AARCH64 ? arm_register(name) : std::nullopt;
}

std::optional<std::string> register_name(unsigned number, uint16_t machine) {
  if (!has_known_registers(machine) || number > program_counter(machine)) return std::nullopt;
  if (machine == EM_X86_64) return fmt::format("%{}", kX86Registers[number].name);
  if (number == kArmLinkRegister) return "%lr";
  if (number == kArmStackPointer) return "%sp";
  return number == kArmProgramCounter ? "%pc" : fmt::format("%x{}", number);
}

uint16_t register_offset(unsigned number, uint16_t machine) {
  return (machine == EM_X86_64 ? kX86Registers[number].slot : number) * kSlotBytes;
}

unsigned stack_pointer(uint16_t machine) { return machine == EM_X86_64 ? kX86StackPointer : kArmStackPointer; }

unsigned program_counter(uint16_t machine) { return machine == EM_X86_64 ? kX86ProgramCounter : kArmProgramCounter; }

unsigned result_register(uint16_t /*machine*/) { return 0; }

Fetch argument_at_entry(unsigned position, uint16_t machine) {
  const bool is_x86 = machine == EM_X86_64;
  const unsigned in_registers = is_x86 ? std::size(kX86Arguments) : kArmArguments;
  if (position < in_registers) return Fetch::of_register(is_x86 ? kX86Arguments[position] : position);
  const int64_t return_address_bytes = is_x86 ? kSlotBytes : 0;
  return Fetch::at_register(stack_pointer(machine), return_address_bytes + (position - in_registers) * kSlotBytes);
}

}  // namespace sonde::probe
