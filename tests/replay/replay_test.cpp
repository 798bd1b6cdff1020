#include "sonde/replay/replay.h"

#include <random>

#include "sonde/base/input.h"
#include "sonde/replay/bundle.h"
#include "test_support.h"

namespace sonde::replay {
namespace {

using testing::must;

TEST(Orderer, MergesRoundsAndHoldsNoMoreThanTwo) {
  const perfdata::EventTable events({{{.sample_type = PERF_SAMPLE_TIME, .sample_id_all = 1}}});
  Orderer orderer(events, 0);
  std::mt19937 random(1);
  std::vector<uint64_t> times;
  const auto drain = [&] {
    while (const auto record = orderer.pop()) times.push_back(load<uint64_t>(record->body().data()));
  };
  uint64_t now = 0;
  for (int round = 0; round < 50; ++round) {
    std::string rings[4];
    for (int count = 0; count < 100; ++count) {
      std::string& ring = rings[random() % 4];
      append_bytes(ring, perf_event_header{PERF_RECORD_SAMPLE, 0, 16});
      append_bytes(ring, ++now);
    }
    const auto bytes = std::make_shared<std::string>(rings[0] + rings[1] + rings[2] + rings[3]);
    append_bytes(*bytes, perf_event_header{perfdata::kRecordFinishedRound, 0, 8});
    orderer.push({*bytes, bytes});
    drain();
    EXPECT_EQ(times.size(), now - 100);
  }
  orderer.finish();
  drain();
  EXPECT_TRUE(std::is_sorted(times.begin(), times.end()));
  EXPECT_EQ(times.size(), now);
}

TEST(AddressSpace, AgreesWithAnArrayAndLeavesItsCopiesAlone) {
  std::mt19937 random(2);
  AddressSpace space;
  std::vector<uint64_t> offsets(200);
  for (uint32_t step = 2; step < 300; ++step) {
    const AddressSpace copy = space;
    const std::vector<uint64_t> before = offsets;
    const uint64_t start = random() % 150, end = start + random() % 50;
    space.map({start, end, step * 1000, nullptr}, step);
    for (uint64_t address = start; address < end; ++address) offsets[address] = step * 1000 + address - start;
    for (uint64_t address = 0; address < offsets.size(); ++address) {
      const auto offset = [&](const MappedRange* range) { return range ? address - range->start + range->offset : 0; };
      ASSERT_EQ(offset(space.find(address)), offsets[address]);
      ASSERT_EQ(offset(copy.find(address)), before[address]);
    }
  }
}

TEST(TimeRanges, AreExactOrSlices) {
  const auto ranges = must(parse_time_ranges("9000000.000000001, ,2.5", {}));
  EXPECT_EQ(ranges[0].first, 9000000'000000001U);
  EXPECT_EQ(ranges[0].last, UINT64_MAX);
  EXPECT_EQ(ranges[1].last, 2'500'000'000U);
  const TimeRange second_tenth = must(parse_time_ranges("10%/2", {1000, 2000}))[0];
  EXPECT_EQ(std::pair(second_tenth.first, second_tenth.last), (std::pair<uint64_t, uint64_t>(1100, 1199)));
  for (const char* bad : {"2,1", "x", "10%/11", "50%-20%"}) EXPECT_FALSE(parse_time_ranges(bad, {0, 9})) << bad;
}

TEST(Bundle, KeepsLongNamesAndRefusesOnesThatLeadOut) {
  const testing::TempDir folder;
  const auto round_trip = [&](const std::string& name) -> Result<std::string> {
    Output out;
    must(write_bundle("recording", {{name, "content"}}, out));
    const Input tar = must(open_input(folder.write("bundle", out.buffer())));
    return SONDE_TRY(parse_bundle(tar.bytes)).at(1).name;
  };
  EXPECT_EQ(must(round_trip(std::string(300, 'a'))), std::string(300, 'a'));
  EXPECT_FALSE(round_trip("root/../../escaped"));
}

}  // namespace
}  // namespace sonde::replay
