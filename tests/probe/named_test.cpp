#include "sonde/probe/named.h"

#include <elf.h>

#include "sonde/probe/events.h"
#include "test_support.h"

namespace sonde::probe {
namespace {

using testing::contains;
using testing::failure;
using testing::must;

Probe probe_with(Fetch fetch) {
  return {"shop", "sale", "/bin/shop", EM_X86_64, false, {"value"}, {{"", 0x1100, 0x4000, {std::move(fetch)}}}};
}

TEST(NamedProbes, AppendsToWhatIsThere) {
  const testing::TempDir folder;
  folder.write("kprobe_events", "r16:probe/read vfs_read arg1=$retval\n# a remark\n");
  const std::string file = folder.write("uprobe_events", "p:shop/sale /bin/shop:0x0000000000001100\n");
  folder.write("events/shop/sale_1/id", "7");
  const NamedProbes named{tracefs::Tracefs(folder.path())};
  const std::vector<Definition> listed = must(named.list());
  ASSERT_EQ(listed.size(), 2U);
  EXPECT_EQ(listed[0].text(), "r:probe/read vfs_read arg1=$retval");

  std::vector<Probe> probes(2, probe_with(Fetch::at_register(0, 8)));
  EXPECT_TRUE(contains(failure(named.claim_names(probes, false)), "shop:sale exists already"));
  must(named.claim_names(probes, true));
  EXPECT_EQ(probes[1].event, "sale_3");
  must(named.add(must(definitions_of(probes[0]))));
  must(named.remove(listed[1]));
  EXPECT_EQ(must(read_file(file)),
            "p:shop/sale /bin/shop:0x0000000000001100\n"
            "p:shop/sale_2 /bin/shop:0x1100(0x4000) value=+8(%ax)\n"
            "-:shop/sale\n");
}

TEST(NamedProbes, TakesBackWhatItAddedBeforeAFailure) {
  const testing::TempDir folder;
  const std::string file = folder.write("uprobe_events", "");
  const NamedProbes named{tracefs::Tracefs(folder.path())};
  const Definition user{"a", "b", false, false, "/bin/shop:0x1"}, kernel{"a", "c", true, false, "vfs_read+0"};
  EXPECT_TRUE(contains(failure(named.add({user, user, kernel})), "this kernel has no kprobes"));
  EXPECT_EQ(must(read_file(file)), "p:a/b /bin/shop:0x1\np:a/b /bin/shop:0x1\n-:a/b\n");
}

TEST(NamedProbes, RefusesAPathThatWouldBecomeOtherCommands) {
  Probe probe = probe_with({});
  probe.path = "/bin/shop\n-:other/probe";
  EXPECT_FALSE(definitions_of(probe));
}

TEST(ProbePlaces, FindGlobalsFromTheProbeAndCutOutBitFields) {
  Fetch fetch{.base = Fetch::Base::kFileOffset, .value = 0x4090, .reads = {{4}}};
  fetch.type = {.kind = FetchType::Kind::kSigned, .size = 4, .bit_width = 5, .bit_offset = 1};
  const ProbeArgument argument = must(places_of(probe_with(fetch), 0)).at(0).site.arguments[0];
  EXPECT_EQ(argument.start, 0x4090 - 0x1100);
  constexpr uint64_t kMinusThreeAmongOnes = 0b11'11101'1;
  EXPECT_EQ(static_cast<int64_t>(kMinusThreeAmongOnes << argument.left_shift) >> argument.right_shift, -3);
  fetch.reads.resize(kMostProbeReads + 1);
  EXPECT_TRUE(contains(failure(places_of(probe_with(fetch), 0)), "more than 8 pointers"));
}

}  // namespace
}  // namespace sonde::probe
