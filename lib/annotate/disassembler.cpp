#include "sonde/annotate/disassembler.h"

#include <capstone/capstone.h>
#include <elf.h>

#include <algorithm>
#include <memory>

#include "sonde/base/shared_library.h"
#include "sonde/base/text.h"
#include "vector_length.h"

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
  const SharedLibrary library = SONDE_TRY(
      SharedLibrary::load(fmt::format("libcapstone.so.{}", CS_API_MAJOR), fmt::format("libcapstone{}", CS_API_MAJOR)));
  Capstone api{};
  SONDE_TRY(library.find("cs_open", api.open));
  SONDE_TRY(library.find("cs_close", api.close));
  SONDE_TRY(library.find("cs_option", api.option));
  SONDE_TRY(library.find("cs_disasm_iter", api.next));
  return api;
#endif
}

cs_mode mode_of(uint16_t machine) {
  if (machine == EM_AARCH64) return CS_MODE_ARM;
  return machine == EM_386 ? CS_MODE_32 : CS_MODE_64;
}

// `decoded` is null where Capstone does not know the instruction. It also misjudges the length of some vector ones.
size_t instruction_length(uint16_t machine, std::string_view code, const cs_insn* decoded) {
  constexpr size_t kAarch64Length = 4;
  const bool lacks_operand_byte = decoded && std::string_view(decoded->mnemonic).starts_with("vzero");
  if (machine == EM_X86_64 && !lacks_operand_byte)
    if (const std::optional<size_t> length = vector_instruction_length(code)) return *length;
  if (decoded) return decoded->size;
  return machine == EM_AARCH64 ? kAarch64Length : 1;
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
  if (const cs_err error = api.open(arm ? CS_ARCH_ARM64 : CS_ARCH_X86, mode_of(machine), &handle))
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
    const size_t length = instruction_length(machine, code, known ? &decoded : nullptr);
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
