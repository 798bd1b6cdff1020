#include "sonde/annotate/disassembler.h"

#include <capstone/capstone.h>
#include <dlfcn.h>
#include <elf.h>

#include <algorithm>
#include <memory>

#include "sonde/base/text.h"

namespace sonde::annotate {
namespace {

struct Capstone {
  decltype(&cs_open) open;
  decltype(&cs_close) close;
  decltype(&cs_option) option;
  decltype(&cs_disasm_iter) next;
};

// Its tables take milliseconds to relocate, which no other command should pay for at start-up.
Result<Capstone> load_capstone() {
#ifdef SONDE_STATIC
  return Capstone{cs_open, cs_close, cs_option, cs_disasm_iter};
#else
  const std::string name = fmt::format("libcapstone.so.{}", CS_API_MAJOR);
  Capstone api{};
  void* library = dlopen(name.c_str(), RTLD_LAZY);  // stays loaded
  const auto find = [&]<typename T>(T& function, const char* symbol) {
    return (function = reinterpret_cast<T>(dlsym(library, symbol))) != nullptr;
  };
  if (library && find(api.open, "cs_open") && find(api.close, "cs_close") && find(api.option, "cs_option") &&
      find(api.next, "cs_disasm_iter"))
    return api;
  return fail("cannot load the disassembler: {}", dlerror())
      .with_hint(fmt::format("install Capstone (on Debian, libcapstone{})", CS_API_MAJOR));
#endif
}

// Capstone lacks many AVX-512 instructions, which the C library's string functions are full of. VEX and EVEX encodings
// are regular enough to measure without knowing them, and that keeps the instructions that follow right.
// Returns 0 for any other encoding.
size_t vector_instruction_length(std::string_view code) {
  const auto byte = [&](size_t at) -> unsigned { return at < code.size() ? static_cast<uint8_t>(code[at]) : 0; };
  const size_t prefix = byte(0) == 0x62 ? 4 : byte(0) == 0xc4 ? 3 : byte(0) == 0xc5 ? 2 : 0;
  if (!prefix) return 0;
  const unsigned map = prefix == 2 ? 1 : byte(1) & (prefix == 4 ? 7 : 31);
  const unsigned opcode = byte(prefix), mode = byte(prefix + 1) >> 6, operand = byte(prefix + 1) & 7;
  const bool indexed = mode != 3 && operand == 4;
  const bool absolute = mode == 0 && (indexed ? byte(prefix + 2) & 7 : operand) == 5;
  const size_t displacement = mode == 1 ? 1 : mode == 2 || absolute ? 4 : 0;
  const bool immediate =
      map == 3 || (map == 1 && ((opcode & 0xfc) == 0x70 || opcode == 0xc2 || (opcode >= 0xc4 && opcode <= 0xc6)));
  return prefix + 2 + indexed + displacement + immediate;
}

bool is_branch(uint16_t machine, std::string_view mnemonic) {
  if (machine == EM_AARCH64)
    return mnemonic == "b" || mnemonic == "bl" || mnemonic.starts_with("b.") || mnemonic.starts_with("cb") ||
           mnemonic == "tbz" || mnemonic == "tbnz";
  mnemonic.remove_prefix(mnemonic.rfind(' ') + 1);  // "bnd jmp"
  return mnemonic.starts_with('j') || mnemonic.starts_with("call") || mnemonic.starts_with("loop");
}

void take_target(Instruction& instruction) {
  const size_t comma = instruction.operands.rfind(", ");
  const size_t start = comma == std::string::npos ? 0 : comma + 2;
  std::string_view last = std::string_view(instruction.operands).substr(start);
  if (last.starts_with('#')) last.remove_prefix(1);
  instruction.target = parse_integer<uint64_t>(last, last.starts_with("0x") ? 16 : 10);
  if (instruction.target) instruction.operands.resize(start);
}

}  // namespace

Result<std::vector<Instruction>> disassemble(uint16_t machine, std::string_view code, uint64_t address,
                                             bool intel_syntax) {
  if (machine != EM_X86_64 && machine != EM_386 && machine != EM_AARCH64)
    return fail("cannot disassemble code for ELF machine {}: only x86 and AArch64 are supported", machine)
        .with_hint("'sonde report --sort srcline' gives the share of each source line");
  const Capstone api = SONDE_TRY(load_capstone());
  const bool arm = machine == EM_AARCH64;
  csh handle = 0;
  const cs_mode mode = arm ? CS_MODE_ARM : machine == EM_386 ? CS_MODE_32 : CS_MODE_64;
  if (const cs_err error = api.open(arm ? CS_ARCH_ARM64 : CS_ARCH_X86, mode, &handle))
    return fail("cannot start the disassembler: Capstone error {}", static_cast<int>(error));
  const std::unique_ptr<csh, decltype(api.close)> cleanup(&handle, api.close);
  if (!arm && !intel_syntax && api.option(handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT))
    return fail("this Capstone has no AT&T syntax").with_hint("use -M intel");

  std::vector<Instruction> instructions;
  while (!code.empty()) {
    const auto* bytes = reinterpret_cast<const uint8_t*>(code.data());
    size_t size = code.size();
    uint64_t place = address;
    cs_insn decoded{};
    const bool known = api.next(handle, &bytes, &size, &place, &decoded);
    // Capstone also misjudges the length of some vector instructions. vzeroupper has no operand byte.
    const bool measurable = machine == EM_X86_64 && !(known && std::string_view(decoded.mnemonic).starts_with("vzero"));
    size_t length = measurable ? vector_instruction_length(code) : 0;
    if (!length) length = known ? decoded.size : arm ? 4 : 1;
    Instruction& instruction = instructions.emplace_back(Instruction{address, code.substr(0, length)});
    if (known && decoded.size == length) {
      instruction.mnemonic = decoded.mnemonic;
      instruction.operands = decoded.op_str;
      if (is_branch(machine, instruction.mnemonic)) take_target(instruction);
    }
    address += instruction.bytes.size();
    code.remove_prefix(instruction.bytes.size());
  }
  return instructions;
}

}  // namespace sonde::annotate
