#include "sonde/record/file_sink.h"

#include "records.h"
#include "sonde/replay/recording.h"
#include "test_support.h"

namespace sonde::record {
namespace {

using testing::must;

class Files : public ::testing::Test {
 protected:
  struct Contents : replay::Consumer {
    void on_sample(const replay::Sample& sample) override {
      EXPECT_EQ(sample.thread->name, "worker");
      times.push_back(sample.time);
    }
    std::vector<uint64_t> times;
  };

  void open(uint64_t flight_bytes = 0) {
    perfdata::Metadata metadata;
    metadata.events = {test_event()};
    sink_.emplace(options_, metadata, flight_bytes, console_);
    must(sink_->open());
    sink_->start();
    must(sink_->write(make_comm(7, "worker")));
  }
  void write_rounds(int rounds) {
    for (int round = 0; round < rounds; ++round) {
      for (int sample = 0; sample < 10; ++sample) {
        ++now_;
        must(sink_->write(make_sample({7, 7, now_, 0, 1})));
      }
      must(sink_->end_round());
    }
  }
  // The samples' times in each file, in the order of the files' names.
  std::vector<std::vector<uint64_t>> read_all() const {
    std::vector<std::vector<uint64_t>> files;
    for (const std::string& name : must(list_directory(folder_.path()))) {
      Contents contents;
      must(must(replay::Recording::open(folder_.path() + '/' + name, {}))->play(contents));
      files.push_back(contents.times);
    }
    return files;
  }

  testing::TempDir folder_;
  FileOptions options_{.path = folder_.path() + "/perf.data", .no_build_ids = true};
  Console console_{"test"};
  std::optional<FileSink> sink_;
  uint64_t now_ = 0;
};

TEST_F(Files, EachOfASeriesNamesItsThreadsAndNoSampleIsLostOrDoubled) {
  options_.switching.on_signal = true;
  options_.compression_level = 1;
  open();
  for (int file = 0; file < 2; ++file) {
    write_rounds(3);
    must(sink_->snapshot());
  }
  write_rounds(3);
  must(sink_->finish());
  const std::vector<std::vector<uint64_t>> files = read_all();
  ASSERT_EQ(files.size(), 3);
  for (uint64_t file = 0; file < files.size(); ++file) {
    ASSERT_EQ(files[file].size(), 30);
    EXPECT_EQ(files[file].front(), 30 * file + 1);
  }
  EXPECT_TRUE(sink_->summary().starts_with("wrote 90 samples"));
}

TEST_F(Files, OnlyTheNewestAreKept) {
  options_.switching.bytes = 1;
  options_.max_files = 2;
  open();
  write_rounds(5);
  must(sink_->write(make_sample({7, 7, 99, 0, 1})));
  must(sink_->finish());
  const std::vector<std::vector<uint64_t>> files = read_all();
  ASSERT_EQ(files.size(), 2);
  EXPECT_EQ(files[0].front(), 41);
  EXPECT_EQ(files[1].front(), 99);
}

TEST_F(Files, AFlightRecorderWritesOnlyTheLastMomentsWithTheNamesFromBefore) {
  options_.overwrite = true;
  const size_t sample_size = make_sample({}).size();
  open(100 * sample_size);
  write_rounds(100);
  EXPECT_FALSE(path_exists(options_.path));
  must(sink_->finish());
  EXPECT_TRUE(path_exists(options_.path));
  const std::vector<uint64_t> times = read_all().at(0);
  EXPECT_EQ(times.back(), 1000);
  EXPECT_GE(times.size(), 95);
  EXPECT_LE(times.size(), 100);
}

TEST_F(Files, AFlightRecorderAlwaysHasItsRingInOneSmallFile) {
  options_.overwrite = true;
  open(100 * make_sample({}).size());
  for (int round = 0; round < 100; ++round) {
    write_rounds(1);
    const std::vector<std::vector<uint64_t>> files = read_all();
    ASSERT_EQ(files.size(), 1);
    const std::vector<uint64_t>& times = files.front();
    ASSERT_GE(times.size(), std::min<uint64_t>(now_, 95));
    EXPECT_LE(times.size(), 250);
    EXPECT_EQ(times.back(), now_);
    EXPECT_EQ(times.back() - times.front() + 1, times.size());
  }
  must(sink_->finish());
  EXPECT_EQ(must(list_directory(folder_.path())), std::vector<std::string>{"perf.data"});
}

TEST_F(Files, StopsAtItsSizeWithWholeRecords) {
  options_.max_bytes = 4000;
  open();
  write_rounds(20);
  EXPECT_FALSE(sink_->wants_more());
  EXPECT_LE(std::filesystem::file_size(options_.path), 4000);
  must(sink_->finish());
  const std::vector<uint64_t> times = read_all().at(0);
  EXPECT_GT(times.size(), 50);
  EXPECT_EQ(times.back(), times.size());
}

TEST(Options, CallGraphs) {
  RecorderOptions options;
  must(parse_call_graph("dwarf", options));
  EXPECT_EQ(options.sampling.stack_bytes, 8192);
  must(parse_call_graph("auto,64K", options));
  EXPECT_EQ(options.stacks, Stacks::kAuto);
  EXPECT_EQ(options.sampling.stack_bytes, 65528);
  must(parse_call_graph("fp,12", options));
  EXPECT_EQ(options.sampling.stack_bytes, 0);
  EXPECT_EQ(options.sampling.max_frames, 12);
  must(parse_call_graph("lbr", options));
  EXPECT_EQ(options.stacks, Stacks::kBranchStack);
  for (const char* wrong : {"lbs", "auto,65K", "auto,0", "fp,x"})
    EXPECT_FALSE(parse_call_graph(wrong, options)) << wrong;
}

TEST(Options, SwitchingTellsMinutesFromMegabytes) {
  FileOptions::Switching switching;
  must(parse_switching("5m", switching));
  must(parse_switching("5M", switching));
  EXPECT_EQ(switching.nanos, 300 * kNanosPerSecond);
  EXPECT_EQ(switching.bytes, 5 << 20);
  FileOptions::Switching bare;
  EXPECT_FALSE(parse_switching("5", bare));
  EXPECT_TRUE(testing::contains(testing::failure(FileOptions{.path = "-", .overwrite = true}.check()), "name a file"));
}

}  // namespace
}  // namespace sonde::record
