#include "sonde/unwind/instruction.h"
#include "x86_encoding.h"

namespace sonde::unwind {
namespace {

using Flow = Instruction::Flow;

namespace x86 {

constexpr uint8_t kSp = register_numbers(Arch::kX86_64).stack_pointer;
constexpr uint8_t kFp = register_numbers(Arch::kX86_64).frame_pointer;
// By the machine's own numbers.
constexpr uint8_t kDwarfNumbers[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};

enum OneByte : uint8_t {
  kSubFromOperand = 0x29,
  kSubFromRegister = 0x2b,
  kXorToOperand = 0x31,
  kXorToRegister = 0x33,
  kFirstCompare = 0x38,
  kPush = 0x50,
  kPop = 0x58,
  kWidenSigned = 0x63,
  kPushLong = 0x68,
  kMultiplyLong = 0x69,
  kPushByte = 0x6a,
  kMultiplyByte = 0x6b,
  kShortBranch = 0x70,
  kArithmeticLong = 0x81,
  kArithmeticByte = 0x83,
  kExchange = 0x87,
  kMoveToOperand = 0x89,
  kMoveToRegister = 0x8b,
  kLea = 0x8d,
  kPopOperand = 0x8f,
  kNop = 0x90,
  kPushFlags = 0x9c,
  kPopFlags = 0x9d,
  kMoveConstant = 0xb8,
  kShiftByConstant = 0xc1,
  kReturnAndPop = 0xc2,
  kReturn = 0xc3,
  kMoveConstantToOperand = 0xc7,
  kEnter = 0xc8,
  kLeave = 0xc9,
  kBreakpoint = 0xcc,
  kShiftByOne = 0xd1,
  kShiftByCount = 0xd3,
  kFirstLoop = 0xe0,
  kLastLoop = 0xe3,
  kCall = 0xe8,
  kJump = 0xe9,
  kShortJump = 0xeb,
  kHalt = 0xf4,
  kIndirectGroup = 0xff,
};
enum TwoByte : uint8_t {
  kUndefined = 0x0b,
  kEndBranch = 0x1e,
  kLongNop = 0x1f,
  kConditionalMove = 0x40,
  kLongBranch = 0x80,
};
constexpr uint8_t kRegisterFamily = 0xf8, kConditionFamily = 0xf0;  // masks for opcodes that hold an operand

void push(Instruction& out, uint8_t subject) {
  out.add({Effect::Kind::kStore, subject, kSp, -kWordSize});
  out.add({Effect::Kind::kSet, kSp, kSp, -kWordSize});
}

void pop(Instruction& out, uint8_t subject) {
  out.add({Effect::Kind::kLoad, subject, kSp, 0});
  if (subject != kSp) out.add({Effect::Kind::kSet, kSp, kSp, kWordSize});
}

void clobber(Instruction& out, uint8_t machine_number) {
  out.add({Effect::Kind::kClobber, kDwarfNumbers[machine_number]});
}

void clobber_operand(const X86Encoding& in, Instruction& out) {
  if (in.is_direct) clobber(out, in.base);
}

void describe_move(const X86Encoding& in, Instruction& out) {
  const bool is_plain = in.wide && in.base != X86Encoding::kNoBase;
  if (!is_plain) return in.opcode == kMoveToOperand ? clobber_operand(in, out) : clobber(out, in.reg);
  const uint8_t reg = kDwarfNumbers[in.reg];
  const uint8_t base = kDwarfNumbers[in.base];
  if (in.opcode == kMoveToOperand && in.is_direct)
    out.add({Effect::Kind::kSet, base, reg, 0});
  else if (in.opcode == kMoveToOperand)
    out.add({Effect::Kind::kStore, reg, base, in.displacement});
  else
    out.add({in.opcode == kLea || in.is_direct ? Effect::Kind::kSet : Effect::Kind::kLoad, reg, base, in.displacement});
}

void describe_arithmetic_with_constant(const X86Encoding& in, Instruction& out) {
  constexpr uint8_t kAdd = 0, kSubtract = 5, kCompare = 7;
  if (!in.is_direct || in.extension == kCompare) return;
  if (!in.wide || (in.extension != kAdd && in.extension != kSubtract)) return clobber(out, in.base);
  const uint8_t subject = kDwarfNumbers[in.base];
  const int64_t amount = in.extension == kAdd ? in.immediate : -in.immediate;
  out.add({Effect::Kind::kSet, subject, subject, static_cast<int32_t>(amount)});
}

// add, or, adc, sbb, and, sub and xor: eight opcodes each, whose low bits say where the result goes.
void describe_arithmetic(const X86Encoding& in, Instruction& out) {
  constexpr uint8_t kForms = 8, kToOperand = 1, kToRegister = 3;
  const bool cancels = in.opcode == kXorToOperand || in.opcode == kXorToRegister || in.opcode == kSubFromOperand ||
                       in.opcode == kSubFromRegister;
  if (cancels && in.is_direct && in.base == in.reg) return out.add({Effect::Kind::kZero, kDwarfNumbers[in.reg]});
  if (in.opcode % kForms == kToOperand) clobber_operand(in, out);
  if (in.opcode % kForms == kToRegister) clobber(out, in.reg);
}

void describe_indirect(const X86Encoding& in, Instruction& out) {
  constexpr uint8_t kCallExtension = 2, kJumpExtension = 4, kPushExtension = 6;
  if (in.extension < kCallExtension) clobber_operand(in, out);  // inc and dec
  if (in.extension == kCallExtension) out.flow = Flow::kIndirectCall;
  if (in.extension == kJumpExtension) out.flow = in.is_rip_relative ? Flow::kTailCall : Flow::kIndirectJump;
  if (in.extension == kPushExtension) push(out, Effect::kNoRegister);
}

Flow flow_of_one_byte(const X86Encoding& in) {
  const uint8_t opcode = in.opcode;
  if ((opcode & kConditionFamily) == kShortBranch || (opcode >= kFirstLoop && opcode <= kLastLoop))
    return Flow::kBranch;
  if (opcode == kCall) return Flow::kCall;
  if (opcode == kJump || opcode == kShortJump) return Flow::kJump;
  if (opcode == kReturn || opcode == kReturnAndPop) return Flow::kReturn;
  if (opcode == kBreakpoint || opcode == kHalt) return Flow::kTrap;
  return opcode == kNop && in.in_opcode == 0 && !in.repeats ? Flow::kPadding : Flow::kNext;
}

void describe_one_byte(const X86Encoding& in, Instruction& out) {
  out.flow = flow_of_one_byte(in);
  if (in.opcode < kFirstCompare) return describe_arithmetic(in, out);
  if ((in.opcode & kRegisterFamily) == kPush) return push(out, kDwarfNumbers[in.in_opcode]);
  if ((in.opcode & kRegisterFamily) == kPop) return pop(out, kDwarfNumbers[in.in_opcode]);
  if ((in.opcode & kRegisterFamily) == kMoveConstant) return clobber(out, in.in_opcode);
  switch (in.opcode) {
    case kPushLong:
    case kPushByte:
    case kPushFlags:
      return push(out, Effect::kNoRegister);
    case kPopOperand:
    case kPopFlags:
      return pop(out, Effect::kNoRegister);
    case kLeave:
      out.add({Effect::Kind::kSet, kSp, kFp, 0});
      return pop(out, kFp);
    case kEnter:
      out.add({Effect::Kind::kStore, kFp, kSp, -kWordSize});
      out.add({Effect::Kind::kSet, kFp, kSp, -kWordSize});
      return out.add({Effect::Kind::kClobber, kSp});
    case kMoveToOperand:
    case kMoveToRegister:
    case kLea:
      return describe_move(in, out);
    case kArithmeticLong:
    case kArithmeticByte:
      return describe_arithmetic_with_constant(in, out);
    case kExchange:
      clobber(out, in.reg);
      return clobber_operand(in, out);
    case kWidenSigned:
    case kMultiplyLong:
    case kMultiplyByte:
      return clobber(out, in.reg);
    case kMoveConstantToOperand:
    case kShiftByConstant:
    case kShiftByOne:
    case kShiftByCount:
      return clobber_operand(in, out);
    case kIndirectGroup:
      return describe_indirect(in, out);
    default:
      return;
  }
}

void describe_two_byte(const X86Encoding& in, Instruction& out) {
  constexpr uint8_t kEndBranchExtension = 7;
  if ((in.opcode & kConditionFamily) == kLongBranch) out.flow = Flow::kBranch;
  if ((in.opcode & kConditionFamily) == kConditionalMove) clobber(out, in.reg);
  if (in.opcode == kUndefined) out.flow = Flow::kTrap;
  if (in.opcode == kLongNop) out.flow = Flow::kPadding;
  if (in.opcode == kEndBranch && in.repeats && in.extension == kEndBranchExtension) out.flow = Flow::kLandingPad;
}

}  // namespace x86
}  // namespace

std::optional<Instruction> decode_x86(std::string_view bytes) {
  const std::optional<X86Encoding> encoding = read_x86_encoding(bytes);
  if (!encoding) return std::nullopt;
  Instruction instruction{.size = encoding->size};
  if (encoding->map == X86Encoding::Map::kOneByte) x86::describe_one_byte(*encoding, instruction);
  if (encoding->map == X86Encoding::Map::kTwoByte) x86::describe_two_byte(*encoding, instruction);
  // A call to the next instruction only pushes its address.
  if (instruction.flow == Flow::kCall && encoding->immediate == 0) {
    instruction.flow = Flow::kNext;
    x86::push(instruction, Effect::kNoRegister);
  }
  const Flow flow = instruction.flow;
  if (flow == Flow::kBranch || flow == Flow::kJump || flow == Flow::kCall)
    instruction.distance = encoding->size + encoding->immediate;
  return instruction;
}

}  // namespace sonde::unwind
