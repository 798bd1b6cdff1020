// A small JVM, laid out as HotSpot 17 is. call_stub calls the interpreted App.main, which calls the compiled App.outer,
// into which App.inner has been inlined.
#pragma once

#include "../../lib/runtimes/hotspot/walker.h"
#include "made_memory.h"
#include "sonde/base/text.h"

namespace sonde::testing {

class MadeJvm : public MadeMemory {
 public:
  // push rbp; sub rsp, 16; nop; call; nop; add rsp, 16; pop rbp; ret
  static constexpr std::string_view kCompiled{"\x55\x48\x83\xec\x10\x90\xe8\0\0\0\0\x90\x48\x83\xc4\x10\x5d\xc3", 18};
  static constexpr uint64_t kBody = 5, kAfterCall = 11;
  // pop rax; push rax; push rbp; mov rbp, rsp; push r13; push 0; push rbx; nop
  static constexpr std::string_view kMethodEntry{"\x58\x50\x55\x48\x8b\xec\x41\x55\x6a\0\x53\x90", 12};
  // nop; leave; pop r13; mov rsp, rbx; jmp r13
  static constexpr std::string_view kReturn = "\x90\xc9\x41\x5d\x48\x8b\xe3\x41\xff\xe5";

  MadeJvm() {
    heap_ = take(kHeapSize, kSegment);
    segment_map_ = add(std::string(kHeapSize / kSegment, '\xff'));
    main = method("main", 10);
    outer = method("outer", 20);
    inner = method("inner", 30);
    call_stub_return = add_blob("StubRoutines (1)", "\xff\xd6\x90", 0) + kBlobHeader + 2;
    add_interpreter();
    add_compiled();
    stub = add_blob("vtable chunks", "\x90\xff\xe0", 0) + kBlobHeader;
    add_tables();
  }

  runtimes::hotspot::Layout layout() const {
    auto found = runtimes::hotspot::Layout::from(runtimes::hotspot::read_tables(*this, exports));
    found->major_version = 17;
    return *found;
  }
  // Puts another method of the same size in the place of the compiled one.
  void recompile_as(uint64_t other_method) {
    const uint64_t blob = compiled - kBlobHeader;
    put(blob + 112, other_method);
    put(blob + value<uint32_t>(blob + 260), other_method);
    put<uint32_t>(blob + 304, 1);
  }
  uint64_t bytecode(uint64_t of_method, uint64_t index) const { return word(of_method + 8) + 48 + index; }

  runtimes::hotspot::Exports exports;
  uint64_t main, outer, inner;
  uint64_t call_stub_return, method_entry, method_return, compiled, deoptimizer, stub;

 private:
  static constexpr uint64_t kSegment = 128, kHeapSize = 16 * kSegment, kBlockHeader = 16, kBlobHeader = 312;

  uint64_t symbol(std::string_view text) {
    const uint64_t address = add(std::string(6, '\0').append(text));
    put<uint16_t>(address + 4, text.size());
    return address;
  }

  // Of eight bytecodes. The first four are on `line`, and the rest on the next.
  uint64_t method(std::string_view name, uint8_t line) {
    const uint64_t holder = take(32), pool = take(96), constant = take(64), address = take(16);
    put(holder + 24, symbol("my/App"));
    put(pool + 24, holder);
    put<uint16_t>(pool + 54, 2);
    put<uint32_t>(pool + 60, 3);
    put(pool + 80, symbol(name));
    put(pool + 88, symbol("App.java"));
    put(constant + 8, pool);
    put<uint32_t>(constant + 24, 8);
    put<uint16_t>(constant + 28, 1);
    put<uint16_t>(constant + 32, 8);
    put<uint16_t>(constant + 34, 1);
    put_bytes(constant + 56, std::string{'\xff', 0, static_cast<char>(2 * line), 4 << 3 | 1});
    put(address + 8, constant);
    return address;
  }

  uint64_t add_blob(std::string_view name, std::string_view code, uint32_t frame_words, size_t data_size = 0) {
    const uint64_t size = kBlobHeader + code.size() + data_size;
    const uint64_t block = heap_ + next_segment_ * kSegment, blob = block + kBlockHeader;
    for (uint64_t segment = 0; segment * kSegment < kBlockHeader + size; ++segment) {
      put<uint8_t>(segment_map_ + next_segment_, segment);
      ++next_segment_;
    }
    put<uint8_t>(block + 8, 1);
    put<uint32_t>(blob + 12, size);
    put<uint32_t>(blob + 28, frame_words);
    put(blob + 32, blob + kBlobHeader);
    put(blob + 40, blob + kBlobHeader + code.size());
    put(blob + 96, add(name));
    put_bytes(blob + kBlobHeader, code);
    return blob;
  }

  void add_interpreter() {
    constexpr uint64_t kCodelet = 32;
    const uint64_t first = add_blob("Interpreter", std::string(2 * kCodelet, '\x90'), 0) + kBlobHeader;
    const auto codelet = [&](uint64_t start, std::string_view description, std::string_view code) {
      put(start, add(description));
      put<uint32_t>(start + 8, kCodelet);
      put_bytes(start + 16, code);
      return start + 16;
    };
    method_entry = codelet(first, "method entry point (kind = zerolocals)", kMethodEntry);
    method_return = codelet(first + kCodelet, "return", kReturn);
    queue_ = take(32);
    put(queue_ + 8, first);
    put<uint32_t>(queue_ + 28, 2 * kCodelet);
  }

  void add_compiled() {
    const uint64_t blob = add_blob("nmethod", std::string(kCompiled).append(6, '\x90'), 4, 56);
    const uint32_t metadata = kBlobHeader + 24, scopes = metadata + 16, table = scopes + 8;
    compiled = blob + kBlobHeader;
    deoptimizer = compiled + kCompiled.size() + 2;
    put<uint32_t>(blob + 20, kBody);
    put(blob + 112, outer);
    put(blob + 120, blob + scopes);
    put(blob + 128, deoptimizer);
    put(blob + 224, compiled);
    put<uint32_t>(blob + 252, kBlobHeader + kCompiled.size());
    put<uint32_t>(blob + 260, metadata);
    put<uint32_t>(blob + 268, table);
    put<uint32_t>(blob + 272, table + 32);
    put<uint32_t>(blob + 300, 8);
    put(blob + metadata, outer);
    put(blob + metadata + 8, inner);
    put_bytes(blob + scopes, {"\xff\0\1\1\1\2\6", 7});  // at 1, outer's bytecode 0; at 4, inner's 5 within that
    put<int32_t>(blob + table, -1);
    put<uint32_t>(blob + table + 16, kAfterCall);
    put<uint32_t>(blob + table + 20, 4);
  }

  uint64_t variable(uint64_t value) { return add(bytes_of(value)); }

  // `rows` are names and numbers in turn. A name with "::" is split in two.
  void add_table(const std::string& kind, const std::vector<std::string>& columns, const std::string& rows) {
    constexpr uint64_t kStride = 40;
    const std::vector<std::string_view> words = split(rows, ' ');
    uint64_t entry = take((words.size() / 2 + 1) * kStride);
    exports["gHotSpotVM" + kind + "s"] = variable(entry);
    exports["gHotSpotVM" + kind + "EntryArrayStride"] = variable(kStride);
    for (size_t index = 0; index < columns.size(); ++index)
      exports["gHotSpotVM" + kind + "Entry" + columns[index] + "Offset"] = variable(8 * index);
    for (size_t index = 0; index < words.size(); index += 2) {
      const uint64_t number = parse_integer<uint64_t>(words[index + 1]).value();
      const size_t colons = kind == "Struct" ? words[index].find("::") : std::string_view::npos;
      put(entry, add(words[index].substr(0, colons)));
      put(entry + 8, colons == std::string_view::npos ? number : add(words[index].substr(colons + 2)));
      put(entry + 16, number >= kStart);
      put(entry + (number >= kStart ? 32 : 24), number);
      entry += kStride;
    }
  }

  void add_tables() {
    const uint64_t heap = take(264), list = take(16);
    put(heap + 8, heap_);
    put(heap + 16, heap_ + kHeapSize);
    put(heap + 120, segment_map_);
    put(heap + 256, std::countr_zero(kSegment));
    put(list, 1);
    put(list + 8, variable(heap));
    add_table(
        "Struct", {"TypeName", "FieldName", "IsStatic", "Offset", "Address"},
        fmt::format("CodeCache::_heaps {} AbstractInterpreter::_code {} StubRoutines::_call_stub_return_address {} ",
                    variable(list), variable(queue_), variable(call_stub_return)) +
            "GrowableArrayBase::_len 0 GrowableArray<int>::_data 8 CodeHeap::_memory 8 CodeHeap::_segmap 120 "
            "CodeHeap::_log2_segment_size 256 VirtualSpace::_low_boundary 0 VirtualSpace::_high_boundary 8 "
            "CodeBlob::_name 96 CodeBlob::_size 12 CodeBlob::_frame_size 28 CodeBlob::_frame_complete_offset 20 "
            "CodeBlob::_code_begin 32 CodeBlob::_code_end 40 CompiledMethod::_method 112 HeapBlock::Header::_used 8 "
            "nmethod::_verified_entry_point 224 nmethod::_osr_entry_point 232 nmethod::_orig_pc_offset 300 "
            "CompiledMethod::_deopt_handler_begin 128 CompiledMethod::_deopt_mh_handler_begin 136 "
            "nmethod::_stub_offset 252 nmethod::_metadata_offset 260 CompiledMethod::_scopes_data_begin 120 "
            "nmethod::_scopes_pcs_offset 268 nmethod::_dependencies_offset 272 PcDesc::_pc_offset 0 "
            "PcDesc::_scope_decode_offset 4 StubQueue::_stub_buffer 8 StubQueue::_queue_end 28 "
            "InterpreterCodelet::_size 8 InterpreterCodelet::_description 0 Method::_constMethod 8 "
            "ConstMethod::_constants 8 ConstMethod::_constMethod_size 24 ConstMethod::_flags 28 "
            "ConstMethod::_code_size 32 ConstMethod::_name_index 34 ConstantPool::_pool_holder 24 "
            "ConstantPool::_length 60 ConstantPool::_source_file_name_index 54 Klass::_name 24 Symbol::_length 4 "
            "Symbol::_body 6 nmethod::_compile_id 304");
    add_table("Type", {"TypeName", "Size"}, "HeapBlock 16 PcDesc 16 ConstMethod 48 ConstantPool 72");
    add_table("IntConstant", {"Name", "Value"}, "ConstMethod::_has_linenumber_table 1");
  }

  uint64_t heap_, segment_map_, queue_ = 0;
  uint64_t next_segment_ = 0;
};

// A stack of that JVM, which grows as a thread's would. It starts in App.main, about to call.
class MadeJvmStack {
 public:
  static constexpr uint64_t kTop = 0x7f0000, kCallStubsFrame = kTop + 64;
  enum Register : uint8_t { kRax = 0, kRbx = 3, kRbp = 6, kRsp = 7, kR13 = 13 };

  explicit MadeJvmStack(const MadeJvm& jvm) : back_in_main(jvm.method_return) {
    push(jvm.call_stub_return);
    push(kCallStubsFrame);
    mains_frame = top();
    for (const uint64_t slot : {kTop, 0UL, jvm.main, 0UL, 0UL, 0UL, 0UL, jvm.bytecode(jvm.main, 4)}) push(slot);
    mains_top = top();
  }

  uint64_t top() const { return kTop - bytes.size(); }
  void push(uint64_t word) { bytes.insert(0, bytes_of(word)); }
  unwind::StackCopy copy() const { return {top(), bytes}; }
  unwind::Registers at(uint64_t pc, uint64_t frame_pointer) const {
    unwind::Registers registers{.pc = pc};
    registers.set(kRsp, top());
    registers.set(kRbp, frame_pointer);
    return registers;
  }

  std::string bytes;
  uint64_t back_in_main, mains_frame, mains_top;
};

// Steps out to call_stub, or as far as it can. Returns the addresses as the unwinder has them.
inline std::vector<uint64_t> walk(runtimes::hotspot::Walker& walker, unwind::Registers registers,
                                  const unwind::StackCopy& stack) {
  constexpr size_t kMostSteps = 16;
  std::vector<uint64_t> addresses{registers.pc};
  for (size_t position = 0; position < kMostSteps && walker.owns(addresses.back()); ++position) {
    unwind::Registers caller;
    if (walker.step({registers, position, position > 0}, stack, caller) != unwind::RuntimeStepper::Outcome::kStepped)
      break;
    registers = caller;
    addresses.push_back(caller.pc - 1);
  }
  return addresses;
}

}  // namespace sonde::testing
