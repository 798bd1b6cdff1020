// The decoders of both machines, and the search for a frame among instructions.
#include "plain_code.h"
#include "sonde/unwind/instruction.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace sonde::unwind;
  if (size < 2) return 0;
  const Arch arch = data[0] & 1 ? Arch::kAArch64 : Arch::kX86_64;
  const Query query{.after_call = (data[0] & 2) != 0, .stack_pointer_only = (data[0] & 4) != 0};
  const uint64_t pc = data[1];
  sonde::testing::PlainCode code({reinterpret_cast<const char*>(data + 2), size - 2});
  if (data[0] & 8) code.function = {0, data[0] & 16 ? code.bytes.size() : 0};

  // An instruction reads the same without what follows it.
  if (const auto whole = decode(arch, code.bytes)) {
    const auto alone = decode(arch, code.bytes_at(0, whole->size));
    if (whole->size == 0 || !alone || alone->size != whole->size || alone->flow != whole->flow) __builtin_trap();
  }
  const std::optional<Rule> rule = infer_rule(code, arch, pc, query);
  if (rule && rule->cfa.kind != Recipe::Kind::kUndefined && rule->cfa.base >= kRegisterCount) __builtin_trap();
  call_before(code, arch, pc);
  is_signal_return(code, arch, pc, query.after_call);
  return 0;
}
