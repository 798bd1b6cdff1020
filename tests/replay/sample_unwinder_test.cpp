// Unwinds this test's own stack, through the C library, and compares it with what the compiler knows.
#include "sonde/replay/sample_unwinder.h"

#include <link.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <cstdlib>
#include <thread>

#include "test_support.h"

namespace sonde::replay {
namespace {

struct OwnStack {
  std::vector<uint64_t> registers;  // in perf's order
  uint64_t register_mask = 0;
  std::string bytes;
  std::vector<uint64_t> calls;  // an address inside each of three, innermost first
};

OwnStack* stack_being_taken = nullptr;  // qsort passes no context
const char* top_of_own_stack = nullptr;

uint64_t inside_call(const void* return_address) { return reinterpret_cast<uint64_t>(return_address) - 1; }

// Sanitizers would object to reading other functions' frames.
__attribute__((noinline, no_sanitize("address", "thread"))) void take_own_stack(OwnStack& own) {
  ucontext_t context;
  ::getcontext(&context);
  const mcontext_t& saved = context.uc_mcontext;
#ifdef __x86_64__
  constexpr unsigned kBx = 1, kBp = 6, kSp = 7, kIp = 8;
  own.register_mask = 1 << kBx | 1 << kBp | 1 << kSp | 1 << kIp;
  for (const int number : {REG_RBX, REG_RBP, REG_RSP, REG_RIP}) own.registers.push_back(saved.gregs[number]);
#else
  constexpr uint64_t kOne = 1;
  constexpr unsigned kFp = 29, kLr = 30, kSp = 31, kPc = 32;
  own.register_mask = kOne << kFp | kOne << kLr | kOne << kSp | kOne << kPc;
  own.registers = {saved.regs[kFp], saved.regs[kLr], saved.sp, saved.regs[kLr]};
#endif
  const uint64_t stack_pointer = own.registers[2];
  for (const auto* byte = reinterpret_cast<const char*>(stack_pointer); byte < top_of_own_stack; ++byte)
    own.bytes.push_back(*byte);
  own.calls.push_back(inside_call(__builtin_return_address(0)));
}

int compare_and_take_stack(const void*, const void*) {
  if (stack_being_taken->calls.empty()) {
    take_own_stack(*stack_being_taken);
    stack_being_taken->calls.push_back(inside_call(__builtin_return_address(0)));
  }
  return 0;
}

__attribute__((noinline)) void sort_and_take_stack(OwnStack& own) {
  int numbers[] = {1, 2};
  stack_being_taken = &own;
  std::qsort(numbers, std::size(numbers), sizeof(int), compare_and_take_stack);
  own.calls.push_back(inside_call(__builtin_return_address(0)));
}

struct OwnSample : ::testing::Test {
  static constexpr int32_t kPid = 1;

  OwnSample() {
    top_of_own_stack = static_cast<const char*>(__builtin_frame_address(0));
    sort_and_take_stack(own);
    attr.sample_regs_user = own.register_mask;
    sample.registers_abi = PERF_SAMPLE_REGS_ABI_64;
    sample.registers = perfdata::Words::of(own.registers);
    sample.stack = own.bytes;
    ::dl_iterate_phdr(
        [](dl_phdr_info* library, size_t, void* self) {
          static_cast<OwnSample*>(self)->map_library(*library);
          return 0;
        },
        this);
  }

  void map(const std::string& path, uint64_t start, uint64_t length, uint64_t offset) {
    std::string record;
    perfdata::append_map(record, perfdata::SampleLayout(attr),
                         {.pid = kPid,
                          .tid = kPid,
                          .start = start,
                          .length = length,
                          .file_offset = offset,
                          .path = path,
                          .protection = PROT_EXEC},
                         {});
    EXPECT_TRUE(machine.apply({record.data()}));
  }
  void map_library(const dl_phdr_info& library) {
    const std::string path = *library.dlpi_name ? library.dlpi_name : "/proc/self/exe";
    for (const ElfW(Phdr) & segment : std::span(library.dlpi_phdr, library.dlpi_phnum))
      if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X))
        map(path, library.dlpi_addr + segment.p_vaddr, segment.p_memsz, segment.p_offset);
  }
  const AddressSpace& space() { return *machine.thread(kPid, kPid).space; }

  void expect_own_calls(const std::vector<uint64_t>& found) const {
    ASSERT_GT(found.size(), 5U);
    EXPECT_EQ(std::vector(found.begin(), found.begin() + 4),
              (std::vector<uint64_t>{PERF_CONTEXT_USER, own.registers.back(), own.calls[0], own.calls[1]}));
    EXPECT_EQ(std::count(found.begin(), found.end(), own.calls[2]), 1);  // beyond qsort's own frames
  }

  OwnStack own;
  perf_event_attr attr{};
  perfdata::Sample sample;
  perfdata::Metadata metadata;
  Machine machine{metadata, {}};
  SampleUnwinder unwinder{unwind::host_arch()};
  std::vector<uint64_t> chain;
};

TEST_F(OwnSample, IsUnwoundToTheEndOfItsWindow) {
  EXPECT_EQ(unwinder.unwind(sample, attr, space(), chain), perfdata::StackEnd::kWindow);
  expect_own_calls(chain);
}

TEST_F(OwnSample, IsNotBlamedOnAWindowThatItDidNotFill) {
  attr.sample_stack_user = own.bytes.size() + 8;
  EXPECT_EQ(unwinder.unwind(sample, attr, space(), chain), perfdata::StackEnd::kNotCopied);
}

TEST(AddressMask, IsAsWideAsTheProcesssAddresses) {
  EXPECT_EQ(address_mask({}, 0x7fc3a01230), (uint64_t{1} << 39) - 1);
  EXPECT_EQ(address_mask({}, 0xffffc3a01230), (uint64_t{1} << 48) - 1);
}

TEST_F(OwnSample, KeepsTheKernelsPartOfItsChain) {
  const std::vector<uint64_t> sampled{PERF_CONTEXT_KERNEL, 0xffff1000, PERF_CONTEXT_USER, own.registers.back()};
  sample.callchain = perfdata::Words::of(sampled);
  unwinder.unwind(sample, attr, space(), chain);
  ASSERT_GT(chain.size(), sampled.size());
  EXPECT_EQ(std::vector(chain.begin(), chain.begin() + 4), sampled);

  sample.registers_abi = PERF_SAMPLE_REGS_ABI_32;
  EXPECT_EQ(unwinder.unwind(sample, attr, space(), chain), perfdata::StackEnd::kNot64Bit);
  EXPECT_EQ(chain, sampled);
}

TEST_F(OwnSample, DoesNotGetTheRulesOfWhatWasMappedThereBefore) {
  unwinder.unwind(sample, attr, space(), chain);
  map("/nonexistent/library", own.registers.back(), 1, 0);
  sample.stack = {};
  EXPECT_EQ(unwinder.unwind(sample, attr, space(), chain), perfdata::StackEnd::kMissingObject);
}

TEST_F(OwnSample, IsUnwoundAlikeByManyThreadsThatShareItsObjects) {
  const AddressSpace snapshot = space();
  std::vector<std::vector<uint64_t>> chains(8);
  std::vector<std::jthread> threads;
  threads.reserve(chains.size());
  for (auto& found : chains)
    threads.emplace_back(
        [&, into = &found] { SampleUnwinder(unwind::host_arch()).unwind(sample, attr, snapshot, *into); });
  threads.clear();
  expect_own_calls(chains[0]);
  for (const auto& found : chains) EXPECT_EQ(found, chains[0]);
}

}  // namespace
}  // namespace sonde::replay
