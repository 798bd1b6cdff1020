#include "sonde/capture/ring.h"

#include <random>

#include "test_support.h"

namespace sonde::capture {
namespace {

struct FakeRing {
  bool put(std::string_view record) {
    if (control.data_head + record.size() - control.data_tail > data.size()) return false;
    for (const char byte : record) data[control.data_head++ % data.size()] = byte;
    return true;
  }

  perf_event_mmap_page control{};
  std::string data = std::string(512, '\0');
  RingReader reader{control, data};
};

std::string record_of(uint16_t size, char filler) {
  return std::string(bytes_of(perf_event_header{PERF_RECORD_SAMPLE, 0, size})).append(size - 8, filler);
}

TEST(Ring, GivesBackWhatWasWrittenAcrossEveryWrap) {
  std::mt19937 random(1);
  FakeRing ring;
  ring.control.data_head = ring.control.data_tail = UINT64_MAX - 4095;  // the counters wrap too
  std::string written, read;
  size_t copied = 0;
  for (int round = 0; round < 2000; ++round) {
    for (unsigned count = random() % 8; count > 0; --count)
      if (const std::string record = record_of(8 + random() % 40 * 8, static_cast<char>(random())); ring.put(record))
        written += record;
    testing::must(ring.reader.drain([&](std::string_view records) {
      const bool in_place = records.data() >= ring.data.data() && records.end() <= ring.data.data() + ring.data.size();
      if (!in_place) {
        EXPECT_EQ(perfdata::Record{records.data()}.size(), records.size()) << "only a wrapping record is copied";
        ++copied;
      }
      read += records;
      return Status();
    }));
    ASSERT_EQ(ring.control.data_tail, ring.control.data_head);
  }
  EXPECT_EQ(read, written);
  EXPECT_GT(copied, 100);
}

TEST(Ring, KeepsRecordsThatTheSinkRefused) {
  FakeRing ring;
  ring.put(record_of(64, 'a'));
  EXPECT_FALSE(ring.reader.drain([](std::string_view) { return Status(fail("full")); }));
  EXPECT_EQ(ring.control.data_tail, 0);
}

TEST(Ring, RefusesAnImpossibleRecord) {
  FakeRing ring;
  ring.put(std::string(16, '\0'));
  EXPECT_TRUE(
      testing::contains(testing::failure(ring.reader.drain([](std::string_view) { return Status(); })), "size 0"));
}

}  // namespace
}  // namespace sonde::capture
