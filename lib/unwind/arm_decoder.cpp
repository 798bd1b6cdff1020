#include "sonde/base/bytes.h"
#include "sonde/unwind/instruction.h"

namespace sonde::unwind {
namespace {
namespace arm {

using Flow = Instruction::Flow;

constexpr uint8_t kSize = 4;
constexpr uint8_t kSpOrZero = 31;  // which of the two depends on the instruction

struct Pattern {
  uint32_t mask, value;
  bool matches(uint32_t word) const { return (word & mask) == value; }
};

struct Field {
  unsigned first_bit, width;
  uint32_t in(uint32_t word) const { return word >> first_bit & ((1U << width) - 1); }
  int32_t signed_in(uint32_t word) const {
    const auto value = static_cast<int32_t>(in(word));
    return value >= 1 << (width - 1) ? value - (1 << width) : value;
  }
};

constexpr Field kTarget{0, 5}, kBase{5, 5}, kSecondTarget{10, 5}, kSecondSource{16, 5};
constexpr Field kAccessSize{30, 2}, kIsVector{26, 1};
constexpr Field kNoDistance{0, 1};

struct FlowForm {
  Pattern pattern;
  Flow flow;
  Field distance = kNoDistance;  // in instructions
};
// The first that matches holds.
constexpr FlowForm kFlowForms[] = {
    {{0xfc000000, 0x14000000}, Flow::kJump, {0, 26}},    // b
    {{0xfc000000, 0x94000000}, Flow::kCall, {0, 26}},    // bl
    {{0xff000000, 0x54000000}, Flow::kBranch, {5, 19}},  // b.cond
    {{0x7e000000, 0x34000000}, Flow::kBranch, {5, 19}},  // cbz, cbnz
    {{0x7e000000, 0x36000000}, Flow::kBranch, {5, 14}},  // tbz, tbnz
    {{0xffffffdf, 0xd61f0200}, Flow::kTailCall},         // br x16, br x17
    {{0xfeff0000, 0xd61f0000}, Flow::kIndirectJump},     // br, and its authenticating forms
    {{0xfeff0000, 0xd63f0000}, Flow::kIndirectCall},     // blr, likewise
    {{0xffff0000, 0xd65f0000}, Flow::kReturn},           // ret, likewise
    {{0xffffffff, 0xd503201f}, Flow::kPadding},          // nop
    {{0xffffff7f, 0xd503245f}, Flow::kLandingPad},       // bti c, bti jc
    {{0xffffffbf, 0xd503233f}, Flow::kLandingPad},       // paciasp, pacibsp
    {{0xffff0000, 0x00000000}, Flow::kTrap},             // udf
    {{0xffe0001f, 0xd4200000}, Flow::kTrap},             // brk
};

enum class Indexing { kPlain, kAfter, kBefore };

struct Access {
  bool loads;
  bool moves_words;  // of the general registers
  Indexing indexing;
  int32_t offset;
};

void describe_access(uint32_t word, const Access& access, std::initializer_list<Field> registers, Instruction& out) {
  const auto base = static_cast<uint8_t>(kBase.in(word));
  int32_t offset = access.indexing == Indexing::kAfter ? 0 : access.offset;
  for (const Field& field : registers) {
    const uint8_t subject = field.in(word) == kSpOrZero ? Effect::kNoRegister : field.in(word);
    if (access.moves_words)
      out.add({access.loads ? Effect::Kind::kLoad : Effect::Kind::kStore, subject, base, offset});
    else if (access.loads && !kIsVector.in(word))
      out.add({Effect::Kind::kClobber, subject});
    offset += kWordSize;
  }
  if (access.indexing != Indexing::kPlain) out.add({Effect::Kind::kSet, base, base, access.offset});
}

Indexing indexing_of(uint32_t field) {
  constexpr Indexing kByField[] = {Indexing::kPlain, Indexing::kAfter, Indexing::kPlain, Indexing::kBefore};
  return kByField[field];
}

void describe_pair(uint32_t word, Instruction& out) {
  constexpr Field kLoads{22, 1}, kIndexing{23, 2}, kOffset{15, 7};
  constexpr uint32_t kWordPair = 2;
  constexpr int32_t kSmallest = 4;
  const bool moves_words = !kIsVector.in(word) && kAccessSize.in(word) == kWordPair;
  int32_t scale = moves_words ? kWordSize : kSmallest;
  if (kIsVector.in(word)) scale = kSmallest << kAccessSize.in(word);
  describe_access(word,
                  {kLoads.in(word) != 0, moves_words, indexing_of(kIndexing.in(word)), kOffset.signed_in(word) * scale},
                  {kTarget, kSecondTarget}, out);
}

void describe_single(uint32_t word, bool scaled, Instruction& out) {
  constexpr Field kOperation{22, 2}, kIndexing{10, 2}, kByteOffset{12, 9}, kWordOffset{10, 12};
  constexpr uint32_t kWord = 3, kStore = 0, kLoad = 1;
  const uint32_t operation = kOperation.in(word);
  const bool moves_words = !kIsVector.in(word) && kAccessSize.in(word) == kWord && operation <= kLoad;
  const Indexing indexing = scaled ? Indexing::kPlain : indexing_of(kIndexing.in(word));
  const int32_t offset = scaled ? static_cast<int32_t>(kWordOffset.in(word)) * kWordSize : kByteOffset.signed_in(word);
  describe_access(word, {operation != kStore, moves_words, indexing, offset}, {kTarget}, out);
}

void describe_effects(uint32_t word, Instruction& out) {
  constexpr Pattern kPair{0x3a000000, 0x28000000}, kUnscaled{0x3b200000, 0x38000000}, kScaled{0x3b000000, 0x39000000};
  constexpr Pattern kAddOrSubtractConstant{0xbf800000, 0x91000000}, kMove{0xffe0ffe0, 0xaa0003e0};
  constexpr Pattern kMoveZero{0x7fffffe0, 0x52800000};
  constexpr Pattern kAddOrSubtractExtended{0xbfe00000, 0x8b200000}, kAndConstant{0xff800000, 0x92000000};
  constexpr Pattern kWithConstant{0x1c000000, 0x10000000}, kWithRegisters{0x0e000000, 0x0a000000};
  if (kPair.matches(word)) return describe_pair(word, out);
  if (kUnscaled.matches(word) || kScaled.matches(word)) return describe_single(word, kScaled.matches(word), out);

  const auto target = static_cast<uint8_t>(kTarget.in(word));
  if (kAddOrSubtractConstant.matches(word)) {
    constexpr Field kSubtracts{30, 1}, kIsShifted{22, 1}, kConstant{10, 12};
    const auto amount = static_cast<int32_t>(kConstant.in(word) << (kIsShifted.in(word) ? kConstant.width : 0));
    return out.add(
        {Effect::Kind::kSet, target, static_cast<uint8_t>(kBase.in(word)), kSubtracts.in(word) ? -amount : amount});
  }
  if (kAddOrSubtractExtended.matches(word) || kAndConstant.matches(word))
    return out.add({Effect::Kind::kClobber, target});
  if (target == kSpOrZero) return;  // from here on, that discards the result
  const auto source = static_cast<uint8_t>(kSecondSource.in(word));
  if (kMoveZero.matches(word) || (kMove.matches(word) && source == kSpOrZero))
    return out.add({Effect::Kind::kZero, target});
  if (kMove.matches(word)) return out.add({Effect::Kind::kSet, target, source, 0});
  if (kWithConstant.matches(word) || kWithRegisters.matches(word)) out.add({Effect::Kind::kClobber, target});
}

}  // namespace arm
}  // namespace

std::optional<Instruction> decode_arm(std::string_view bytes) {
  if (bytes.size() < arm::kSize) return std::nullopt;
  const auto word = load<uint32_t>(bytes.data());
  Instruction instruction{.size = arm::kSize};
  for (const arm::FlowForm& form : arm::kFlowForms) {
    if (!form.pattern.matches(word)) continue;
    instruction.flow = form.flow;
    if (form.distance.width != arm::kNoDistance.width)
      instruction.distance = int64_t{form.distance.signed_in(word)} * arm::kSize;
    return instruction;
  }
  arm::describe_effects(word, instruction);
  return instruction;
}

}  // namespace sonde::unwind
