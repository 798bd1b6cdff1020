#include "sonde/flamegraph/flame_tree.h"

#include <map>
#include <random>

#include "made_profile.h"
#include "test_support.h"

namespace sonde::flamegraph {
namespace {

using SamplesByPath = std::map<std::string, uint64_t>;

// Of each node but the root, with its callees.
SamplesByPath samples_by_path(const profile::Profile& profile, const FlameTree& tree) {
  const std::vector<profile::Totals> totals = tree.totals(profile, 0);
  std::vector<std::string> paths(tree.size());
  SamplesByPath found;
  for (uint32_t id = 1; id < tree.size(); ++id) {
    const Label& label = tree.label_of(id);
    paths[id] = paths[tree[id].parent] + ';' + label.name + (label.kind == CodeKind::kKernel ? "[k]" : "");
    EXPECT_TRUE(found.emplace(paths[id], totals[id].samples).second) << paths[id] << " is there twice";
  }
  return found;
}

TEST(FlameTree, RandomStacksAreSummedAsAMapDoesAndNumberedDepthFirst) {
  std::mt19937 random(1);
  std::vector<testing::MadeStack> stacks;
  SamplesByPath expected;
  for (int count = 0; count < 2000; ++count) {
    testing::MadeStack made{"", 1 + random() % 9, random() % 2 ? "one" : "two", static_cast<int32_t>(random() % 5)};
    expected[';' + made.comm] += made.samples;
    for (unsigned depth = 1 + random() % 5; depth > 0; --depth) {
      made.stack += {';', static_cast<char>('a' + random() % 4)};
      expected[';' + made.comm + made.stack] += made.samples;
    }
    stacks.push_back(made);
  }
  const profile::Profile profile = testing::made_profile(stacks);
  const FlameTree tree(profile, Matching::kCode);
  EXPECT_EQ(samples_by_path(profile, tree), expected);
  for (uint32_t id = 1; id < tree.size(); ++id) {
    const FlameTree::Node& parent = tree[tree[id].parent];
    ASSERT_TRUE(tree[id].parent < id && tree[id].end <= parent.end && tree[id].depth == parent.depth + 1);
    if (tree[id].end == parent.end) continue;
    ASSERT_EQ(tree[tree[id].end].parent, tree[id].parent);
    ASSERT_LT(tree.label_of(id).name, tree.label_of(tree[id].end).name);
  }
}

TEST(FlameTree, MatchingDecidesWhichFramesAreOne) {
  const profile::Profile profile = testing::made_profile({{"f", 1}, {"k:f", 2}, {"f.cold", 4}});
  EXPECT_EQ(samples_by_path(profile, FlameTree(profile, Matching::kCode)),
            (SamplesByPath{{";app", 7}, {";app;f", 1}, {";app;f[k]", 2}, {";app;f.cold", 4}}));
  EXPECT_EQ(FlameTree(profile, Matching::kName).size(), 4);
  EXPECT_EQ(samples_by_path(profile, FlameTree(profile, Matching::kAcrossBuilds)),
            (SamplesByPath{{";f", 5}, {";f[k]", 2}}));
}

TEST(FlameTree, LeavesOutWhatIsNotWantedAndDrawsLoneLeaves) {
  const profile::Profile profile =
      testing::made_profile({{"main;a", 1}, {"b", 2, "other"}, {"a", 4}}, "made", {.stacks = false});
  const FlameTree tree(profile, Matching::kCode, [](const profile::Bucket& bucket) { return bucket.samples != 2; });
  EXPECT_EQ(samples_by_path(profile, tree), (SamplesByPath{{";app", 5}, {";app;a", 5}}));
  EXPECT_EQ(tree.node_of_bucket(1), FlameTree::kLeftOut);
}

TEST(Label, CodeWithoutSymbolsIsNamedAfterItsModule) {
  symbols::Object library(symbols::ObjectKind::kFile, "/lib/libz.so", "libz.so", "");
  symbols::Object jit(symbols::ObjectKind::kJit, "/tmp/perf-1.map", "perf-1.map", "");
  EXPECT_EQ(label_of({.name = "0x10", .object = &library}), (Label{"[libz.so]", "libz.so"}));
  EXPECT_EQ(label_of({.name = "0x10", .object = &jit, .kind = replay::FrameKind::kJit}),
            (Label{"[JIT]", "perf-1.map", CodeKind::kJit}));
}

TEST(Label, AStableNameDropsOnlyWhatCompilersAdd) {
  for (const char* name :
       {"f.isra.0", "f.part.12.constprop.3", "f.cold", "f.cold.1", "f.llvm.123", "f [clone .cold]", "f@@V_2"})
    EXPECT_EQ(stable_name(name), "f");
  for (const char* name : {"main.partition", "io.coldStart", "a.part.b", "f@plt"}) EXPECT_EQ(stable_name(name), name);
}

TEST(Label, ScopesGoFromTheLeftButNotFromInsideBrackets) {
  EXPECT_EQ(without_scopes("a::b::run", 9), "a::b::run");
  EXPECT_EQ(without_scopes("a::b::run", 6), "b::run");
  EXPECT_EQ(without_scopes("std::vector<std::string>", 5), "vector<std::string>");
  EXPECT_EQ(without_scopes("<fn() -> a::T as b::Call>::call", 5), "call");
}

TEST(Label, TheMarksOfWaitsAreKnownWithOrWithoutTheKernelsKind) {
  EXPECT_TRUE(is_waiting({"[sleeping]", "", CodeKind::kKernel}));
  EXPECT_TRUE(is_waiting({"[waiting for a CPU]", "", CodeKind::kUser}));
  EXPECT_FALSE(is_waiting({"schedule", "", CodeKind::kKernel}));
  EXPECT_FALSE(is_waiting({"[sleeping]", "", CodeKind::kThread}));
}

}  // namespace
}  // namespace sonde::flamegraph
