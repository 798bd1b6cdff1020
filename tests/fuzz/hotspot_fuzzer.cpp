// A JVM's tables, code and methods, and a stack in it. The input is some registers and slots, and then damage to a
// small JVM that makes sense.
#include "made_jvm.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace sonde;
  using testing::MadeJvmStack;
  static const testing::MadeJvm sound;
  testing::MadeJvm jvm = sound;
  ByteReader input({reinterpret_cast<const char*>(data), size});
  MadeJvmStack stack(jvm);
  // One of the values that mean something, or one near it.
  const auto value = [&] {
    const uint64_t known[] = {jvm.compiled, jvm.method_entry, jvm.method_return,
                              jvm.stub,     jvm.deoptimizer,  stack.mains_frame,
                              stack.top(),  jvm.inner,        jvm.call_stub_return};
    const uint64_t chosen = known[input.u8() % std::size(known)];
    return chosen + input.read<int8_t>();
  };
  for (unsigned count = input.u8() % 16; count > 0; --count) stack.push(value());
  unwind::Registers registers = stack.at(value(), 0);
  for (const uint8_t number : {MadeJvmStack::kRax, MadeJvmStack::kRbx, MadeJvmStack::kRbp, MadeJvmStack::kR13})
    registers.set(number, value());
  const uint32_t version = input.u8() % 2 ? 21 : 17;
  jvm.damage(input);

  auto layout = runtimes::hotspot::Layout::from(runtimes::hotspot::read_tables(jvm, jvm.exports));
  if (!layout) return 0;
  layout->major_version = version;
  runtimes::FunctionTable functions;
  runtimes::hotspot::Walker walker(jvm, *layout, functions);
  runtimes::Edits edits;
  testing::EditTexts texts;
  for (int round = 0; round < 2; ++round) {
    walker.begin_round();
    walker.name(testing::walk(walker, registers, stack.copy()), edits);
    texts.of(edits, functions);
  }
  return 0;
}
