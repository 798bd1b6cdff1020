#include "sonde/bpf/file_io.h"

#include <ctime>

#include "sonde/base/workload.h"
#include "sonde/capture/limits.h"
#include "test_support.h"

namespace sonde::bpf {
namespace {

using testing::contains;
using testing::must;

TEST(FileIo, PassesForTracepointsWithFormats) {
  const Program program = file_io_program(false);
  EXPECT_TRUE(program.object.starts_with("\177ELF"));
  perfdata::Metadata metadata;
  for (const capture::Event& event : program.events) metadata.events.push_back({event.attr, event.name});
  capture::TracingData tracing;
  describe_file_io(metadata, tracing);
  ASSERT_EQ(tracing.formats.size(), 4);
  for (size_t index = 0; index < tracing.formats.size(); ++index) {
    const perfdata::Event& event = metadata.events[index];
    EXPECT_EQ(event.attr.type, PERF_TYPE_TRACEPOINT);
    EXPECT_TRUE(tracing.formats[index].text.starts_with(
        fmt::format("name: {}\nID: {}\n", event.name.substr(std::string_view("vfs:").size()), event.attr.config)));
  }
  EXPECT_TRUE(contains(tracing.formats[0].text, "field:long long pos;\toffset:32;\tsize:8;\tsigned:1;"));
}

struct PathSink : capture::RecordSink {
  Status write(std::string_view records) override {
    perfdata::for_each_record(records, [&](perfdata::Record record) {
      perfdata::Sample sample;
      if (record.type() != PERF_RECORD_SAMPLE) return;
      const uint32_t event = events.event_of(record);
      ASSERT_TRUE(events.layout(event).decode(record, sample));
      if (contains(sample.raw, path)) calls.emplace_back(event, sample.pid);
    });
    return {};
  }
  Status end_round() override { return {}; }

  perfdata::EventTable events;
  std::string path;
  std::vector<std::pair<uint32_t, int32_t>> calls;  // the event and the process
};

// The parameter is the size of the direct ring, or 0 for the sampler's rings.
class Tracing : public ::testing::TestWithParam<uint64_t> {};

TEST_P(Tracing, ReportsEachReadOfTheCommandAndNoneOfAnyoneElse) {
  if (const Status able = check_requirements(); !able) GTEST_SKIP() << able.error().message;
  const testing::TempDir folder;
  PathSink sink;
  sink.path = folder.write("input", std::string(1000, 'x'));
  Workload command =
      must(Workload::spawn({"dd", "if=" + sink.path, "of=/dev/null", "bs=100", "count=7", "status=none"}));
  const capture::Target target{.child = command.pid()};
  Program program = file_io_program(false);
  program.direct_ring_bytes = GetParam();
  Tracer tracer = must(Tracer::load(program, target));
  capture::Sampler sampler =
      must(capture::Sampler::open(program.events, target, {.clock = CLOCK_MONOTONIC, .cpu = true}));
  std::vector<perfdata::Event> events;
  for (const capture::Event& event : sampler.events()) events.push_back({event.attr, "", sampler.ids(events.size())});
  sink.events.update(events);
  must(tracer.attach(sampler, 0));
  must(sampler.enable());

  must(command.start());
  must(read_file(sink.path));
  ASSERT_EQ(command.wait(), 0);
  const std::string_view direct = must(tracer.drain());
  EXPECT_EQ(!direct.empty(), GetParam() > 0);
  must(sampler.add_records(sink, direct));
  must(sampler.stop(sink));
  EXPECT_EQ(sink.calls, (std::vector<std::pair<uint32_t, int32_t>>(7, {0, command.pid()})));
  EXPECT_EQ(must(tracer.take_dropped()), 0);
}

INSTANTIATE_TEST_SUITE_P(BothRings, Tracing, ::testing::Values(0, 1 << 20));

}  // namespace
}  // namespace sonde::bpf
