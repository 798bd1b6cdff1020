#include "sonde/record/rule_teacher.h"

#include <dlfcn.h>

#include <clocale>

#include "sonde/symbols/object_store.h"
#include "sonde/unwind/registers.h"
#include "test_support.h"

namespace sonde::record {
namespace {

using bpf::FrameStep;
using unwind::Arch;
using unwind::Rule;

TEST(StepFor, IsACopyWhereTheKernelCouldNotDoAsTheRecorderDoes) {
  const Rule plain = unwind::frameless_rule(Arch::kX86_64, Rule::Kind::kCfi, 40);
  EXPECT_EQ(step_for(plain, Arch::kX86_64), (FrameStep{FrameStep::Kind::kFromStackPointer, 48, -8}));
  EXPECT_EQ(step_for(unwind::frameless_rule(Arch::kAArch64, Rule::Kind::kCfi, 16), Arch::kAArch64),
            (FrameStep{FrameStep::Kind::kFromStackPointer, 16, FrameStep::kUnchanged}));
  std::vector<Rule> odd(6, plain);
  odd[0].cfa.base = 3;
  odd[1].cfa.kind = unwind::Recipe::Kind::kStoredAt;
  odd[2].follows_call = Rule::Answer::kNo;
  odd[3].interrupts = true;
  odd[4].kind = Rule::Kind::kSwitchesStack;
  odd[5].cfa.offset = FrameStep::kLargestFrame + 1;
  for (const Rule& rule : odd) EXPECT_EQ(step_for(rule, Arch::kX86_64).kind, FrameStep::Kind::kNeedsCopy);
}

struct Teaching : ::testing::Test {
  static constexpr uint64_t kBase = 0x7000000;
  static constexpr bpf::FileKey kKey = 5;

  void SetUp() override {
    Dl_info library;
    ASSERT_TRUE(::dladdr(reinterpret_cast<void*>(&localeconv), &library));
    libc = store.object_for({.pid = 1, .length = 1, .path = library.dli_fname, .executable = true});
    space.map({kBase, kBase + libc->elf()->status().size, 0, libc->shared_from_this()}, 2);
    code = reinterpret_cast<uintptr_t>(&localeconv) - reinterpret_cast<uintptr_t>(library.dli_fbase);
    ASSERT_EQ(libc->elf()->address_of_offset(code), code);
  }
  bpf::WantedRule wanted_at(uint64_t offset) const {
    const symbols::FileStatus& status = libc->elf()->status();
    return {1, 1, kBase + offset, false, kKey, offset, status.size, status.modified_at};
  }

  const Arch arch = unwind::host_arch().value();
  const perfdata::Metadata metadata{};
  symbols::ObjectStore store{metadata, {}};
  symbols::Object* libc = nullptr;
  replay::AddressSpace space;
  uint64_t code = 0;
  std::vector<uint64_t> memory = std::vector<uint64_t>(bpf::RuleTable::size_in_bytes() / sizeof(uint64_t));
  bpf::RuleTable table{memory.data()};
  RuleTeacher teacher{table, arch};
};

TEST_F(Teaching, NothingIsGivenForAFileThatMayBeAnother) {
  std::vector<bpf::WantedRule> others(3, wanted_at(code));
  ++others[0].file_size;
  ++others[1].modified_at;
  ++others[2].address;
  for (const bpf::WantedRule& other : others) teacher.answer(other, space);
  teacher.teach(perfdata::Words::of(std::vector{kBase + code}), space);
  EXPECT_FALSE(table.find(kKey, code, false));
  teacher.answer(wanted_at(code), space);
  EXPECT_TRUE(table.find(kKey, code, false));
}

TEST_F(Teaching, TheRulesAroundAWantedOneAreThoseThatTheRecorderWouldUse) {
  constexpr uint64_t kBytes = 0x6000, kStride = 200;
  for (uint64_t offset = code; offset < code + kBytes; offset += kStride) teacher.answer(wanted_at(offset), space);
  size_t sampled = 0, calls = 0;
  for (uint64_t offset = code; offset < code + kBytes; ++offset) {
    for (const bool after_call : {false, true}) {
      const std::optional<FrameStep> step = table.find(kKey, offset, after_call);
      if (!step) continue;
      ++(after_call ? calls : sampled);
      ASSERT_EQ(*step, step_for(libc->frame_rules().rule_at_offset(offset, arch, {.after_call = after_call}), arch))
          << offset;
    }
  }
  EXPECT_GT(sampled, kBytes * 3 / 4);
  EXPECT_GT(calls, 50);
}

}  // namespace
}  // namespace sonde::record
