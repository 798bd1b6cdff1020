#include "sonde/import/pprof_profile.h"

#include "sonde/profile/counting.h"
#include "test_support.h"

namespace sonde::importers {
namespace {

namespace pprof = exporters::pprof;
using testing::contains;
using testing::failure;
using testing::must;

// As another tool might write it: ids with gaps, an inlined call, an address without a name, and no counts.
std::string heap_profile(int64_t bytes = 4096, uint32_t leaf = 70) {
  pprof::Encoder encoder;
  encoder.add_mapping(9, {.start = 0x400000, .limit = 0x500000, .offset = 0x1000, .file = "/bin/app"});
  encoder.add_function(30, {.name = "outer"});
  encoder.add_function(20, {.system_name = "inner"});
  const pprof::Line lines[] = {{20, 5}, {30, 9}};
  encoder.add_location(70, {9, 0x400100, lines});
  encoder.add_location(60, {9, 0x400200});
  const uint32_t stack[] = {leaf, 60};
  const int64_t values[] = {2, bytes};
  encoder.add_sample(stack, values, "");
  return std::move(encoder).finish({.sample_types = {{"objects", "count"}, {"space", "bytes"}}});
}

TEST(PprofProfiles, AddUpWithoutGrowing) {
  const std::string bytes = heap_profile();
  PprofCounter counter({.inlined = true}, {}, {});
  for (int count = 0; count < 3; ++count) must(counter.add(must(pprof::decode(bytes))));
  const profile::Profile profile = std::move(counter).finish("heap").profile;
  ASSERT_EQ(profile.buckets().size(), 2u);
  EXPECT_EQ(profile.events()[0].name, "space");
  EXPECT_EQ(profile.totals()[0].period, 3u * 4096);
  EXPECT_EQ(profile.totals()[1].period, 6u);
  std::string names;
  for (const replay::FrameId frame : profile.stacks().root_first(profile.buckets()[0].stack))
    names += profile.frames().function_of(frame).name + ' ';
  EXPECT_EQ(names, "0x1200 outer inner ");
  EXPECT_EQ(profile.frames().function_of(profile.buckets()[0].leaf).name, "outer");
  EXPECT_EQ(profile::unnamed_code(profile).at(0).object->path(), "/bin/app");
}

TEST(PprofProfiles, RefuseWhatWouldGiveWrongSums) {
  const std::string negative = heap_profile(-1), huge = heap_profile(INT64_MAX);
  EXPECT_TRUE(contains(failure(PprofCounter({}, {}, {}).add(must(pprof::decode(negative)))), "negative"));
  EXPECT_TRUE(contains(failure(PprofCounter({}, {}, {}).add(must(pprof::decode(huge)))), "2^63"));
  EXPECT_TRUE(contains(failure(pprof::decode(heap_profile(1, 71))), "location that it lacks"));
  EXPECT_TRUE(contains(failure(pprof::decode(std::string_view(huge).substr(0, huge.size() - 1))), "cut short"));
}

TEST(PprofProfiles, AreToldFromTracesAndText) {
  using namespace std::string_view_literals;
  EXPECT_TRUE(pprof::looks_like_pprof(heap_profile().substr(0, 9)));
  for (const std::string_view other : {""sv, "\nmain;work 12\n"sv, "\x0a\x04\x40\x01\x50\x01"sv, "PERFILE2"sv})
    EXPECT_FALSE(pprof::looks_like_pprof(other));
}

}  // namespace
}  // namespace sonde::importers
