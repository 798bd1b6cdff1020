#include "sonde/agent/collector.h"

#include "sonde/agent/pyroscope.h"
#include "sonde/import/pprof_profile.h"
#include "sonde/symbols/source_object.h"
#include "test_support.h"

namespace sonde::agent {
namespace {

namespace pprof = exporters::pprof;
using testing::must;

constexpr uint64_t kSecond = kNanosPerSecond;

class Collectors : public ::testing::Test {
 protected:
  Collectors() { collector.start(3 * kSecond, "kernel"); }

  void sample(uint64_t time, std::string_view service = "api", perfdata::StackEnd end = perfdata::StackEnd::kRoot) {
    const pprof::Label labels[] = {{"host", "a b"}, {"service", service}, {.key = "pid", .number = 7}};
    const replay::Place stack[] = {{*unknown, 0xffffffff81000123, true}, {*source, function + 12}};
    replay::Losses of_stack;
    of_stack.add_stack(0, end, 50);
    collector.add({time, 50, labels, 1, stack}, of_stack);
  }
  static int64_t samples_in(const std::string& profile) {
    int64_t count = 0;
    for (const pprof::Message message = must(pprof::decode(profile)); const pprof::Sample& sample : message.samples)
      count += sample.values[0];
    return count;
  }
  // "START+LENGTH:SAMPLES" of each, in milliseconds.
  std::string summary() const {
    std::string text;
    for (const ClosedInterval& interval : closed)
      text += fmt::format("{}+{}:{} ", interval.start_millis, interval.millis, samples_in(interval.profile));
    return text;
  }

  std::shared_ptr<symbols::SourceObject> source = std::make_shared<symbols::SourceObject>("/app.py", true);
  uint64_t function = source->add_function("handle");
  std::shared_ptr<symbols::Object> unknown =
      std::make_shared<symbols::Object>(symbols::ObjectKind::kUnknown, "[unknown]", "[unknown]", "");
  int64_t lead = 1001 * kSecond;
  std::vector<ClosedInterval> closed;
  Metrics metrics;
  const Console console{"test"};
  Collector collector{{.interval_nanos = 10 * kSecond,
                       .period_nanos = kSecond / 19,
                       .on_interval = [this](ClosedInterval interval) { closed.push_back(std::move(interval)); },
                       .clock_lead = [this] { return lead; }},
                      metrics,
                      console};
};

TEST_F(Collectors, CutAtMultiplesOfTheWallClock) {
  sample(9 * kSecond - 1);
  sample(9 * kSecond);
  collector.advance(30 * kSecond);
  sample(28 * kSecond);  // late, but not lost
  collector.pause(31 * kSecond);
  collector.finish();
  EXPECT_EQ(summary(), "1004000+6000:1 1010000+10000:1 1020000+10000:0 1030000+2000:1 ");
}

TEST_F(Collectors, FollowAStepOfTheClockFromTheNextInterval) {
  lead -= 503 * static_cast<int64_t>(kSecond);
  sample(8 * kSecond);
  sample(10 * kSecond);
  lead += 1000;  // no step
  collector.advance(22 * kSecond);
  EXPECT_EQ(summary(), "1004000+6000:1 507000+3000:1 510000+10000:0 ");
  EXPECT_EQ(metrics.clock_steps, 1u);
}

TEST_F(Collectors, GiveAProfileJustItsOwnTime) {
  const auto window = collector.ask(7 * kSecond, 4 * kSecond);
  collector.ask(7 * kSecond, kSecond);  // abandoned at once
  for (uint64_t second = 5; second < 14; ++second) sample(second * kSecond);
  const std::string profile = window->profile.get_future().get();
  EXPECT_EQ(samples_in(profile), 4);
  EXPECT_EQ(must(pprof::decode(profile)).samples[0].labels.size(), 2u);
}

TEST_F(Collectors, KeepKindsLinesAndLossesButNoKernelAddress) {
  sample(4 * kSecond, "api", perfdata::StackEnd::kNoRule);
  collector.add_losses({.lost = 3});
  collector.advance(10 * kSecond);
  const pprof::Message message = must(pprof::decode(closed[0].profile));
  for (const pprof::Location& location : message.locations) EXPECT_EQ(location.address, 0u);
  importers::PprofCounter counter({.leaf_addresses = true, .stack_addresses = true}, {}, {});
  must(counter.add(message));
  const importers::PprofProfile read = std::move(counter).finish("");
  EXPECT_EQ(read.notes.losses.lost, 3u);
  EXPECT_EQ(read.notes.losses.stack_ends[static_cast<size_t>(perfdata::StackEnd::kNoRule)], 1u);
  const replay::Frames& frames = read.profile.frames();
  const std::vector<replay::FrameId> stack = read.profile.stacks().root_first(read.profile.buckets()[0].stack);
  ASSERT_EQ(stack.size(), 2u);
  EXPECT_EQ(frames.function_of(stack[0]).name, "handle");
  EXPECT_EQ(frames.kind(stack[0]), replay::FrameKind::kInterpreted);
  EXPECT_EQ(frames.location(stack[0]).line, 12u);
  EXPECT_EQ(frames.kind(stack[1]), replay::FrameKind::kKernel);
  EXPECT_FALSE(frames.function_of(stack[1]).resolved());
}

TEST_F(Collectors, AnIntervalGoesToPyroscopeByService) {
  for (const char* service : {"web", "a{b}", "web"}) sample(4 * kSecond, service);
  collector.advance(10 * kSecond);
  const pprof::Message message = must(pprof::decode(closed[0].profile));
  const ServiceProfiles services(message);
  ASSERT_EQ(services.size(), 2u);
  EXPECT_EQ(services.query(0),
            "name=a_b_%7Bhost%3Da%20b%7D&from=1004&until=1010&format=pprof&sampleRate=19&spyName=sonde");
  EXPECT_EQ(samples_in(services.profile(0)), 1);
  EXPECT_EQ(samples_in(services.profile(1)), 2);
}

}  // namespace
}  // namespace sonde::agent
