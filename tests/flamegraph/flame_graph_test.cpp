#include "sonde/flamegraph/flame_graph.h"

#include "made_profile.h"
#include "sonde/flamegraph/noise.h"
#include "sonde/html/packed.h"
#include "sonde/html/page.h"
#include "test_support.h"

namespace sonde::flamegraph {
namespace {

using testing::contains;
using testing::made_profile;

std::string drawn(const profile::Profile& profile, const FlameOptions& options) {
  Output out;
  write_flame_graph(profile, options, out);
  return out.buffer();
}

std::string packed_bytes(const std::string& page) {
  return html::from_base64(html::script_bodies(page, R"(<script id="samples" type="text/plain">)").at(0)).value();
}

TEST(FlamePicture, BoxesAreAsWideAsTheirShares) {
  const std::string svg =
      drawn(made_profile({{"main;heavy", 3}, {"main;light", 1}}), {.medium = Medium::kPicture, .width = 420});
  EXPECT_TRUE(contains(svg, R"(<rect x="10.0" y="56" width="299.4")")) << svg;
  EXPECT_TRUE(contains(svg, R"(<rect x="310.0" y="56" width="99.4")")) << svg;
  EXPECT_TRUE(contains(svg, "<title>heavy (75.00%, 3.00 ms, 3 samples)</title>")) << svg;
}

TEST(FlamePicture, FramesTooNarrowToDrawDoNotPassForSelfTime) {
  std::vector<testing::MadeStack> stacks = {{"main;wide", 10'000}};
  for (int index = 0; index < 100; ++index) stacks.push_back({fmt::format("main;thin{}", index)});
  const std::string svg = drawn(made_profile(stacks), {.medium = Medium::kPicture});
  EXPECT_TRUE(contains(svg, "too narrow to draw"));
  EXPECT_FALSE(contains(svg, "thin"));
}

std::string picture_of_depth(int frames) {
  std::string stack = "level1";
  for (int level = 2; level <= frames; ++level) stack += fmt::format(";level{}", level);
  return drawn(made_profile({{stack}}), {.medium = Medium::kPicture});
}

// The top of the box with that name.
int top_in(const std::string& svg, const std::string& name) {
  constexpr std::string_view kAttribute = R"( y=")";
  return std::stoi(svg.substr(svg.rfind(kAttribute, svg.find("<title>" + name + " (")) + kAttribute.size()));
}

TEST(FlamePicture, HangsFromItsRootOnceItIsTallerThanAScreen) {
  // The root and the thread have a row each.
  const std::string upright = picture_of_depth(38), hanging = picture_of_depth(39);
  EXPECT_EQ(top_in(upright, "level38"), 56);
  EXPECT_EQ(top_in(upright, "all"), 56 + 39 * 17);
  EXPECT_EQ(top_in(hanging, "all"), 56);
  EXPECT_EQ(top_in(hanging, "level39"), 56 + 40 * 17);
}

TEST(FlamePicture, SaysHowManyLevelsItLeavesOut) {
  EXPECT_FALSE(contains(picture_of_depth(498), "deep"));
  const std::string svg = picture_of_depth(2000);
  EXPECT_TRUE(contains(svg, "<title>level498 ("));
  EXPECT_FALSE(contains(svg, "level499"));
  EXPECT_TRUE(contains(svg, "too deep to draw"));
  EXPECT_TRUE(contains(svg, "the deepest 1,502 levels are not drawn"));
}

TEST(FlameGraph, NamesAndNoticesStayText) {
  profile::Profile profile = made_profile({{"</script><img>\xef\xbf\xbe", 1, "<img>"}}, "<img>");
  profile.notices().push_back({"<img> was lost"});
  for (const Medium medium : {Medium::kPage, Medium::kPicture}) {
    const std::string text = drawn(profile, {.medium = medium});
    EXPECT_TRUE(contains(text, "was lost"));
    EXPECT_FALSE(contains(text, "<img>"));
  }
  EXPECT_FALSE(contains(drawn(profile, {.medium = Medium::kPicture}), "\xef\xbf\xbe"));
}

TEST(FlamePage, PacksTheTreeAndSamplesWithoutTimes) {
  // Labels are numbered all, main, b, a, app. The nodes are app, main, a and, one level back, b.
  const std::string nodes = {4 << 2, 1 << 2, 3 << 2, 2 << 2 | 1};
  const std::string one_sample_of_a = {3, 0, 1, 0}, five_samples_of_b = {1, 0, 1, 2, 5};
  EXPECT_EQ(packed_bytes(drawn(made_profile({{"main;b", 5}, {"main;a", 1}}), {})),
            nodes + one_sample_of_a + five_samples_of_b);
}

TEST(FlamePage, AWaitIsSpreadOverTheSlicesThatItTook) {
  profile::Profile profile;
  profile.add_source({.name = "made", .duration_nanos = 4});
  const uint32_t event = profile.add_event({"offcpu-time", profile::Event::Unit::kOffCpuNanos});
  const replay::FrameId nap = profile.frames().intern_name("nap", replay::FrameKind::kNative);
  profile.set_buckets({{profile.intern_context({event}), nap, profile.stacks().child(profile::kEmptyStack, nap), 2, 1}},
                      {{.time = 4, .period = 2, .bucket = 0}});
  // Slices 2 and 3 have a nanosecond and no sample. Slice 4 has the sample, with 2 less than the usual period.
  const std::string node = {1 << 2}, bucket = {1, 0, 3}, cells = {2 << 2 | 3, 0, 2, 1 << 2 | 3, 0, 2, 1 << 2 | 1, 3};
  EXPECT_EQ(packed_bytes(drawn(profile, {})), node + bucket + cells);
}

TEST(FlameGraph, IsFlatWithoutCallers) {
  EXPECT_TRUE(is_flat(made_profile({{"a"}, {"b"}})));
  EXPECT_FALSE(is_flat(made_profile({{"a;b"}})));
}

TEST(Noise, IsTheNormalQuantile) {
  EXPECT_NEAR(noise_deviations(1), 2.5758, 1e-4);
  EXPECT_NEAR(noise_deviations(10), 3.2905, 1e-4);
}

}  // namespace
}  // namespace sonde::flamegraph
