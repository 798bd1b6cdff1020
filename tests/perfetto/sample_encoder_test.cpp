#include "sonde/perfetto/sample_encoder.h"

#include "test_support.h"
#include "wire.h"

namespace sonde::perfetto {
namespace {

// One process, whose program is not there to be read, so that its functions go by their addresses.
class SampledProcess : public ::testing::Test, replay::Consumer {
 protected:
  SampledProcess() : metadata_{.events = {{sampling_attr(), "cpu-clock"}}}, layout_(sampling_attr()) {
    perfdata::append_comm(records_, layout_, {7, 7, "app"}, {});
    perfdata::append_map(records_, layout_,
                         {.pid = 7, .tid = 7, .start = 0x1000, .length = 0x1000, .path = "/absent/app"}, {});
  }

  // Leaf first.
  void sample(uint64_t time, std::vector<uint64_t> stack) {
    const uint64_t leaf = stack.front();
    stack.insert(stack.begin(), PERF_CONTEXT_USER);
    layout_.append_sample(records_, {.misc = PERF_RECORD_MISC_USER,
                                     .pid = 7,
                                     .tid = 7,
                                     .cpu = 1,
                                     .ip = leaf,
                                     .time = time,
                                     .period = 10,
                                     .callchain = perfdata::Words::of(stack)});
  }

  std::vector<std::string> encode(SampleEncoding encoding) {
    std::vector<std::string> chunks;
    replay::Replay replay(metadata_, {});
    SampleEncoder encoder(replay, std::move(encoding), [&](std::string chunk) { chunks.push_back(std::move(chunk)); });
    encoder_ = &encoder;
    replay.push({records_, nullptr});
    replay.end_input();
    replay.deliver(*this);
    encoder.flush();
    return chunks;
  }

 private:
  static perf_event_attr sampling_attr() {
    perf_event_attr attr{};
    attr.type = PERF_TYPE_SOFTWARE;
    attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD |
                       PERF_SAMPLE_CALLCHAIN;
    attr.sample_id_all = 1;
    return attr;
  }
  void on_sample(const replay::Sample& sample) override { encoder_->add(sample); }

  perfdata::Metadata metadata_;
  perfdata::SampleLayout layout_;
  std::string records_;
  SampleEncoder* encoder_ = nullptr;
};

TEST_F(SampledProcess, NamesEachThingOnceAndCountsUp) {
  sample(100, {0x1010, 0x1020});
  sample(200, {0x1020});
  sample(300, {0x1010, 0x1020});
  const std::string chunk = encode({.sequence_id = 5, .counter_name = "clock"}).at(0);
  EXPECT_EQ(wire::show(wire::all(chunk, {1}).at(0)), "8=100 10=5 13=1 59={12={1={10='clock'}}}");
  EXPECT_EQ(wire::show(chunk, {1, 2}), "1={1=7 3='app'} 2={1=7 2='app' 3=7}");
  EXPECT_EQ(wire::show(chunk, {1, 66}),
            "1=1 2=7 3=7 4=1 5=2 6=10 | 1=1 2=7 3=7 4=2 5=2 6=20 | 1=1 2=7 3=7 4=1 5=2 6=30");
  EXPECT_EQ(wire::show(chunk, {1, 12, 17}), "1=1 2='absent' | 1=2 2='app'");
  EXPECT_EQ(wire::show(chunk, {1, 12, 19}), "1=1 2=1 7=1 7=2");
  EXPECT_EQ(wire::all(chunk, {1, 12, 5, 2}), (std::vector<std::string>{"0x20", "0x10"}));
  EXPECT_EQ(wire::show(wire::all(chunk, {1, 12, 7}).at(0)), "1=1 2=2 2=1");  // from the root
  EXPECT_EQ(wire::show(wire::all(chunk, {1, 12, 6}).at(0)), "1=2 2=2 3=1 4=32");
}

TEST_F(SampledProcess, EachChunkNamesItsOwnStacks) {
  sample(100, {0x1010});
  sample(200, {0x1010});
  const std::vector<std::string> chunks = encode({.chunk_size = 1});
  ASSERT_EQ(chunks.size(), 2U);
  EXPECT_EQ(wire::all(chunks[1], {1, 12, 7}).size(), 1U);
  EXPECT_EQ(wire::all(chunks[1], {1, 12}), wire::all(chunks[0], {1, 12}));
}

TEST_F(SampledProcess, FramesThatAreNotWantedLeaveNoStack) {
  sample(100, {0x1010});
  const std::string chunk = encode({.user_frames = false}).at(0);
  EXPECT_EQ(wire::show(chunk, {1, 66}), "1=1 2=7 3=7 5=2 6=10");
  EXPECT_TRUE(wire::all(chunk, {1, 12}).empty());
}

}  // namespace
}  // namespace sonde::perfetto
