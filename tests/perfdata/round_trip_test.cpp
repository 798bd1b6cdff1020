// Seeded properties of the writer and the reader together.
#include <fcntl.h>

#include <random>

#include "sonde/perfdata/reader.h"
#include "sonde/perfdata/writer.h"
#include "test_support.h"

namespace sonde::perfdata {
namespace {

using testing::must;

struct Written {
  Metadata metadata;
  std::string records, file;
};

// The seed also picks among plain, compressed, pipe-mode, and both.
Written write_random_file(unsigned seed, int record_count) {
  std::mt19937_64 random(seed);
  Written written{{.hostname = "host", .version = "test", .command_line = {"a", "b c"}}};
  for (uint64_t index = 0; index <= seed % 3; ++index)
    written.metadata.events.push_back({{.type = 1, .size = sizeof(perf_event_attr), .config = random()},
                                       std::to_string(random()),
                                       {index + 1, random()}});
  written.metadata.build_ids = {{"/bin/x", "0123456789abcdef"}};
  if (seed & 1) written.metadata.compression = Compression{};

  const testing::TempDir folder;
  const std::string path = folder.path() + "/file";
  Writer writer = must(Writer::over(must(open_file(path, O_RDWR | O_CREAT)), path, written.metadata, seed & 2));
  for (int count = 0; count < record_count; ++count) {
    const size_t words = random() % (count % 50 == 49 ? 8000 : 6);
    std::string record(bytes_of(perf_event_header{PERF_RECORD_SAMPLE, 2, static_cast<uint16_t>(8 + words * 8)}));
    for (size_t word = 0; word < words; ++word) append_bytes(record, random());
    written.records += record;
    must(writer.write(record));
    if (random() % 8 == 0) must(writer.flush());
  }
  must(writer.finish());
  written.file = must(read_file(path));
  return written;
}

std::string read_samples(Reader& reader) {
  std::string records;
  for (Chunk chunk; !(chunk = must(reader.next())).records.empty();)
    for_each_record(chunk.records,
                    [&](Record record) { records += record.type() == PERF_RECORD_SAMPLE ? record.bytes() : ""; });
  return records;
}

TEST(RoundTrip, WriteThenReadIsTheIdentity) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    const Written written = write_random_file(seed, 1500);
    Reader reader = must(Reader::from_memory(written.file));
    EXPECT_TRUE(read_samples(reader) == written.records) << seed;
    for (const Feature feature : {kFeatureEventDescriptions, kFeatureHostname, kFeatureCommandLine})
      EXPECT_EQ(encode_features(reader.metadata())[feature], encode_features(written.metadata)[feature]) << seed;
    EXPECT_EQ(reader.metadata().build_ids.at(0).id, "0123456789abcdef") << seed;
    EXPECT_TRUE(reader.notices().empty()) << seed;
  }
}

TEST(RoundTrip, EveryPrefixGivesAPrefixOfTheRecords) {
  for (unsigned seed = 0; seed < 4; ++seed) {
    const Written written = write_random_file(seed, 40);
    size_t most = 0;
    for (size_t size = 0; size <= written.file.size(); ++size) {
      const std::vector<char> cut(written.file.data(), written.file.data() + size);  // exact, for ASan
      auto reader = Reader::from_memory({cut.data(), cut.size()});
      const std::string records = reader ? read_samples(*reader) : "";
      ASSERT_TRUE(written.records.starts_with(records) && records.size() >= most) << seed << " at " << size;
      most = records.size();
      const bool pipe_mode = seed & 2;  // a pipe that ends between records looks whole
      ASSERT_TRUE(!reader || pipe_mode || reader->notices().empty() == (size == written.file.size()))
          << seed << " at " << size;
    }
    EXPECT_EQ(most, written.records.size());
  }
}

}  // namespace
}  // namespace sonde::perfdata
