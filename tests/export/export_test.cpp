#include "sonde/export/export.h"

#include <map>
#include <protozero/pbf_reader.hpp>

#include "made_profile.h"
#include "sonde/base/compression.h"
#include "test_support.h"

namespace sonde::exporters {
namespace {

using testing::contains;
using testing::made_profile;
using testing::MadeStack;

std::string exported(const std::vector<MadeStack>& stacks, const ExportOptions& options) {
  Output out;
  testing::must(write_profile(made_profile(stacks, "made", keep_for(options.format)), options, out));
  return out.buffer();
}

std::string unzipped(std::string_view bytes) { return testing::must(decompress(Codec::kGzip, bytes, size_t{1} << 20)); }

// A message's fields by number, read without the writer's own table of them.
struct WireFields {
  explicit WireFields(const std::string& bytes) {
    for (protozero::pbf_reader reader(bytes); reader.next();) {
      const uint32_t field = reader.tag();
      if (reader.wire_type() == protozero::pbf_wire_type::varint)
        numbers[field] = reader.get_uint64();
      else
        texts[field].push_back(reader.get_string());
    }
  }

  std::vector<uint64_t> packed(int field) {
    std::vector<uint64_t> values;
    const std::string& bytes = texts[field].at(0);
    for (const char* next = bytes.data(); next != bytes.data() + bytes.size();)
      values.push_back(protozero::decode_varint(&next, bytes.data() + bytes.size()));
    return values;
  }

  std::map<uint32_t, uint64_t> numbers;
  std::map<uint32_t, std::vector<std::string>> texts;
};

TEST(Pprof, InlinedCallsShareTheirCallersLocationAndEachEventHasTwoColumns) {
  constexpr int kSample = 2, kLocation = 4, kFunction = 5, kStrings = 6;
  constexpr int kId = 1, kSampleLocations = 1, kSampleValues = 2, kLines = 4, kLineFunction = 1, kFunctionName = 2;
  WireFields profile(unzipped(
      exported({{"main;work;i:helper", 3}, {.stack = "main", .samples = 2, .event = 1}}, {.format = Format::kPprof})));
  std::map<uint64_t, std::string> functions, locations;
  for (const std::string& bytes : profile.texts[kFunction]) {
    WireFields function(bytes);
    functions[function.numbers[kId]] = profile.texts[kStrings].at(function.numbers[kFunctionName]);
  }
  for (const std::string& bytes : profile.texts[kLocation]) {
    WireFields location(bytes);
    for (const std::string& line : location.texts[kLines])
      locations[location.numbers[kId]] += functions.at(WireFields(line).numbers[kLineFunction]) + ' ';
  }
  std::map<std::string, std::vector<uint64_t>> samples;
  for (const std::string& bytes : profile.texts[kSample]) {
    WireFields sample(bytes);
    std::string stack;
    for (const uint64_t location : sample.packed(kSampleLocations)) stack += locations.at(location) + '|';
    samples[stack] = sample.packed(kSampleValues);
  }
  EXPECT_EQ(profile.texts[kStrings].at(0), "");
  EXPECT_EQ(samples, (std::map<std::string, std::vector<uint64_t>>{{"helper work |main |", {3, 3'000'000, 0, 0}},
                                                                   {"main |", {0, 0, 2, 2'000'000}}}));
}

TEST(Speedscope, KeepsTheOrderInTimeAndPutsTheHeaviestThreadFirst) {
  const std::string text = exported({{"main;a", 1, "light", 8}, {"main;b", 2}, {"main;a", 1}, {"main;b", 1}},
                                    {.format = Format::kSpeedscope});
  EXPECT_TRUE(contains(text, R"("frames":[{"name":"main"},{"name":"a"},{"name":"b"}])")) << text;
  EXPECT_TRUE(contains(text, R"("samples":[[0,2],[0,1],[0,2]],"weights":[2000000,1000000,1000000])")) << text;
  EXPECT_LT(text.find(R"("name":"app 7")"), text.find(R"("name":"light 8")"));
}

TEST(Firefox, AThreadOfTwoEventsGetsTwoIdsAndFramesHaveCategories) {
  const std::string text =
      exported({{"main;k:schedule", 2}, {.stack = "main", .event = 1}}, {.format = Format::kFirefox});
  for (const char* part : {R"("tid":"7")", R"("tid":"7.1")", R"("stack":[1,1],"time":[0,1],"weight":[1,1])",
                           R"("frame":[0,1],"prefix":[null,0])", R"("category":[0,1])"})
    EXPECT_TRUE(contains(text, part)) << part << " in " << text;
}

TEST(Export, SamplesWithoutStacksStandAsTheirLeaves) {
  Output out;
  testing::must(write_profile(made_profile({{"leaf", 2}}, "made", {.stacks = false}), {Format::kSpeedscope}, out));
  EXPECT_TRUE(contains(out.buffer(), R"("samples":[[0]],"weights":[2000000])")) << out.buffer();
}

TEST(Export, FoldedTextCanBeCompressedAndWeighedBySamples) {
  EXPECT_EQ(unzipped(exported({{"main;a", 3, "semi;colon"}}, {.weight = Weight::kSamples, .gzip = true})),
            "semi:colon;main;a 3\n");
}

TEST(Export, SaysWhatAFormatCannotHold) {
  const profile::Profile two_events = made_profile({{"a"}, {.stack = "a", .event = 1}});
  EXPECT_TRUE(contains(testing::must(check_limits(two_events, {})).at(0).message, "only cpu-clock of 2 is written"));
  EXPECT_TRUE(testing::must(check_limits(two_events, {Format::kPprof})).empty());
  profile::Profile text;
  testing::must(add_folded("a 1", "text", text));
  EXPECT_FALSE(check_limits(text, {.weight = Weight::kSamples}));
}

}  // namespace
}  // namespace sonde::exporters
