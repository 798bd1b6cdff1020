// Children and call trees of random recursive stacks, against a count made the slow way.
#include "sonde/profile/histogram.h"

#include <map>
#include <random>

#include "made_recording.h"

namespace sonde::profile {
namespace {

using Path = std::vector<replay::FrameId>;
using PathWeights = std::map<Path, uint64_t>;

void flatten(const CallNode& parent, Path& path, PathWeights& weights) {
  for (const CallNode& node : parent.children) {
    path.push_back(node.frame);
    if (node.ending.period) weights[path] = node.ending.period;
    flatten(node, path, weights);
    path.pop_back();
  }
}

PathWeights expected_chains(const PathWeights& stacks, replay::FrameId row, CallOrder order) {
  PathWeights chains;
  for (const auto& [stack, weight] : stacks) {
    Path chain = order == CallOrder::kCallerFirst ? stack : Path(stack.rbegin(), stack.rend());
    if (stack.back() != row) chain.erase(chain.begin(), std::find(chain.begin(), chain.end(), row));
    if (!chain.empty()) chains[chain] += weight;
  }
  return chains;
}

TEST(Histogram, AgreesWithASlowCount) {
  const testing::WithThreads threads(3);
  Profile profile;
  profile.add_event({"event"});
  std::mt19937 random(3);
  PathWeights stacks;
  for (int count = 0; count < 13'000; ++count) {
    Path stack(1 + random() % 7);
    for (replay::FrameId& frame : stack)
      frame = profile.frames().intern_name(std::to_string(random() % 5), replay::FrameKind::kNative);
    const uint64_t period = 1 + random() % 100;
    stacks[stack] += period;
    profile.add_bucket(
        {profile.intern_context({0, 1, count % 3}), stack.back(), profile.stacks().intern(stack), period, 1});
  }
  const Histogram histogram(profile, {});
  ASSERT_EQ(histogram.rows().size(), 5U);
  for (size_t row = 0; row < 5; ++row) {
    for (const CallOrder order : {CallOrder::kCallerFirst, CallOrder::kCalleeFirst}) {
      const CallNode tree = histogram.call_tree(row, order, 0);
      Path path;
      PathWeights chains;
      flatten(tree, path, chains);
      EXPECT_EQ(chains, expected_chains(stacks, histogram.rows()[row].frame, order));
      EXPECT_EQ(tree.total.period, histogram.rows()[row].children);
    }
  }
}

}  // namespace
}  // namespace sonde::profile
