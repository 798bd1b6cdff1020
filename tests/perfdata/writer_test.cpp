#include "sonde/perfdata/writer.h"

#include <fcntl.h>

#include <random>

#include "sonde/perfdata/reader.h"
#include "test_support.h"

namespace sonde::perfdata {
namespace {

using testing::must;

struct WriterMode {
  bool pipe, compressed;
};

class Writing : public ::testing::TestWithParam<WriterMode> {
 protected:
  Writer create() {
    Metadata metadata;
    for (const char* name : {"first", "second"}) {
      Event& event = metadata.events.emplace_back(Event{{}, name, {metadata.events.size() + 10}});
      event.attr.type = PERF_TYPE_SOFTWARE;
      event.attr.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_CALLCHAIN;
    }
    metadata.hostname = "host";
    metadata.tracing_data = "12345678";
    metadata.build_ids.push_back({"/early", std::string(20, 'e')});
    if (GetParam().compressed) metadata.compression = Compression();
    return must(Writer::over(must(open_file(path_, O_WRONLY | O_CREAT)), path_, metadata, GetParam().pipe));
  }

  // Of all sizes, and too random to compress, so that compressed records fill up and samples span them.
  std::string samples(size_t count) {
    std::string records;
    while (count--) {
      const uint64_t depth = random_() % 50 == 0 ? 8188 : random_() % 40;
      append_bytes(records, perf_event_header{PERF_RECORD_SAMPLE, 0, static_cast<uint16_t>(24 + 8 * depth)});
      append_bytes(records, uint64_t{10 + count % 2});
      append_bytes(records, depth);
      for (uint64_t frame = 0; frame < depth; ++frame) append_bytes(records, uint64_t{random_()});
    }
    return records;
  }

  std::string read_back() {
    Reader reader = must(Reader::open(path_));
    std::string records;
    for (Chunk chunk; !(chunk = must(reader.next())).records.empty();)
      for_each_record(chunk.records, [&](Record record) {
        if (record.type() == PERF_RECORD_SAMPLE) records += record.bytes();
      });
    read_ = reader.metadata();
    EXPECT_EQ(read_.events.at(1).name, "second");
    EXPECT_EQ(read_.hostname, "host");
    EXPECT_EQ(read_.tracing_data, "12345678");
    return records;
  }

  testing::TempDir folder_;
  std::string path_ = folder_.path() + "/perf.data";
  std::mt19937_64 random_{7};
  Metadata read_;
};

TEST_P(Writing, ReadingGivesBackWhatWasWritten) {
  Writer writer = create();
  std::string written;
  for (const size_t count : {1, 0, 30, 900, 5, 2000}) {
    const std::string records = samples(count);
    must(writer.write(records));
    must(writer.end_round());
    written += records;
  }
  writer.metadata().build_ids.push_back({"/late", std::string(20, 'l')});
  must(writer.finish());
  EXPECT_TRUE(read_back() == written);
  ASSERT_EQ(read_.build_ids.size(), 2);
  EXPECT_EQ(read_.build_ids[1].path, "/late");
}

TEST_P(Writing, AnUnfinishedFileHasAllThatWasFlushed) {
  Writer writer = create();
  std::string written;
  for (const size_t count : {0, 3, 500}) {
    const std::string records = samples(count);
    must(writer.write(records));
    must(writer.flush());
    written += records;
    EXPECT_TRUE(read_back() == written) << count;
    EXPECT_EQ(read_.build_ids.size(), 1);
  }
}

INSTANTIATE_TEST_SUITE_P(Modes, Writing,
                         ::testing::Values(WriterMode{false, false}, WriterMode{false, true}, WriterMode{true, false},
                                           WriterMode{true, true}));

}  // namespace
}  // namespace sonde::perfdata
