#include "sonde/perfetto/trace_writer.h"

#include "sonde/perfetto/ftrace_encoder.h"
#include "sonde/timeline/import.h"
#include "test_support.h"
#include "wire.h"

namespace sonde::perfetto {
namespace {

using Numbers = std::vector<uint64_t>;
using Texts = std::vector<std::string>;

const wire::Path kEvents{1, 1, 2};

constexpr std::string_view kSwitches = R"(
  a-1 [000] 10: sched_switch: a:1 [120] S ==> b:2 [110]
  b-2 [000] 25: sched_switch: b:2 [110] D ==> c:3 [100]
  c-3 [000] 45: sched_switch: c:3 [100] R ==> b:2 [110])";

std::string perfetto_of(std::string_view text) {
  timeline::Trace trace;
  testing::must(timeline::import_trace(text, "test", trace));
  Output out;
  write_trace(trace, out);
  return out.buffer();
}

Texts chunks_of(timeline::Trace& trace, FtraceEncoding encoding) {
  Texts chunks;
  FtraceEncoder encoder(encoding, [&](std::string chunk) { chunks.push_back(std::move(chunk)); });
  trace.for_each([&](const timeline::Event& event) { encoder.add(event); });
  encoder.flush();
  return chunks;
}

Texts chunks_of(std::string_view text, FtraceEncoding encoding) {
  timeline::Trace trace;
  testing::must(timeline::import_trace(text, "test", trace));
  return chunks_of(trace, encoding);
}

TEST(FtraceEncoder, OnlyTheFirstSwitchNeedsTheFullForm) {
  const std::string trace = perfetto_of(kSwitches);
  EXPECT_EQ(wire::show(trace, kEvents), "1=10 2=1 4={1='a' 2=1 3=120 4=1 5='b' 6=2 7=110}");
  EXPECT_EQ(wire::packed(trace, {1, 1, 4, 1}), (Numbers{25, 20}));
  EXPECT_EQ(wire::packed(trace, {1, 1, 4, 2}), (Numbers{2, 0}));
  EXPECT_EQ(wire::packed(trace, {1, 1, 4, 3}), (Numbers{3, 2}));
  EXPECT_EQ(wire::packed(trace, {1, 1, 4, 4}), (Numbers{100, 110}));
  EXPECT_EQ(wire::all(trace, {1, 1, 4, 5}), (Texts{"", "c", "b"}));
  EXPECT_EQ(wire::packed(trace, {1, 1, 4, 6}), (Numbers{1, 2}));
}

TEST(FtraceEncoder, ASwitchFromAnUnexpectedTaskIsWrittenInFull) {
  const std::string trace = perfetto_of(R"(
    a-1 [000] 10: sched_switch: a:1 [120] S ==> b:2 [120]
    renamed-2 [000] 20: sched_switch: renamed:2 [120] S ==> a:1 [120]
    other-7 [000] 30: sched_switch: other:7 [120] S ==> a:1 [120])");
  EXPECT_EQ(wire::all(trace, {1, 1, 2, 4, 1}), (Texts{"a", "renamed", "other"}));
}

TEST(FtraceEncoder, EachChunkStandsAlone) {
  const Texts chunks = chunks_of(kSwitches, {.chunk_size = 1});
  ASSERT_EQ(chunks.size(), 3U);
  for (const std::string& chunk : chunks) EXPECT_EQ(wire::all(chunk, {1, 1, 2, 4}).size(), 1U);
  EXPECT_EQ(wire::all(chunks_of(kSwitches, {.compact_sched = false}).at(0), {1, 1, 2, 4}).size(), 3U);
}

TEST(FtraceEncoder, KnownEventsHaveMessagesOfTheirOwn) {
  const std::string trace = perfetto_of(R"(
    a-1 [001] 1: cpu_frequency: state=800000 cpu_id=3
    a-1 [001] 2: block_rq_issue: 8,1 WS 4096 () 16 + 8 [a]
    a-1 [001] 3: workqueue_execute_start: work struct 0000abc: function flush)");
  EXPECT_EQ(wire::show(trace, kEvents),
            "1=1 2=1 11={1=800000 2=3} | 1=2 2=1 45={1=8388609 2=16 3=8 4=4096 5='WS' 6='a' 7=''} | "
            "1=3 2=1 58={1=2748 2=1}");
  EXPECT_EQ(wire::show(trace, {1, 12}), "26={1=1 2='flush'}");
}

TEST(FtraceEncoder, OtherEventsAreNamesAndValues) {
  constexpr std::string_view kText = "a-1 [000] 1: cpu_idle: state=deep delta=-2 cpu_id=3";
  EXPECT_EQ(wire::show(perfetto_of(kText), {1, 1, 2, 327}),
            "1='cpu_idle' 2={1='state' 3='deep'} 2={1='delta' 4=-2} 2={1='cpu_id' 5=3}");
  EXPECT_EQ(wire::show(chunks_of(kText, {.generic_events = false}).at(0), kEvents), "");
}

TEST(FtraceEncoder, AMarkerEndsInANewline) {
  EXPECT_EQ(wire::all(perfetto_of("a-1 [000] 1: tracing_mark_write: B|1|x"), {1, 1, 2, 3, 2}), Texts{"B|1|x\n"});
}

TEST(FtraceEncoder, ABinaryWakingIsCompactOnceItsWakerIsKnownToRun) {
  tracefs::TracingData data;
  data.formats.emplace(9, testing::must(tracefs::EventFormat::parse("sched", R"(name: sched_waking
ID: 9
field:char comm[4]; offset:8; size:4; signed:0;
field:u8 pid; offset:12; size:1; signed:0;
field:u8 prio; offset:13; size:1; signed:0;
field:u8 target_cpu; offset:14; size:1; signed:0;
)")));
  timeline::Trace trace;
  const timeline::EventType* waking = trace.add_decoder(std::move(data), {}).type(9);
  const std::string_view payload("\x09\0\x01\0\x02\0\0\0abc\0\x07\x78\x03", 15);
  testing::must(timeline::import_trace("a-1 [000] 10: sched_switch: a:1 [120] S ==> b:2 [120]", "test", trace));
  trace.events.push_back({5, 0, 1, waking, payload});
  trace.events.push_back({20, 0, 2, waking, payload});
  const std::string chunk = chunks_of(trace, {}).at(0);
  EXPECT_EQ(wire::show(wire::all(chunk, kEvents).at(0)), "1=5 2=1 5=1 20={1='abc' 2=7 3=120 5=3}");
  Numbers columns;
  for (const uint32_t column : {7, 8, 9, 10, 11, 12}) columns.push_back(wire::packed(chunk, {1, 1, 4, column}).at(0));
  EXPECT_EQ(columns, (Numbers{20, 7, 3, 120, 1, 1}));
}

TEST(TraceWriter, LossesAreMarkedAndCounted) {
  const std::string trace = perfetto_of("a-1 [001] 1: x: n=1\nCPU:1 [LOST 9 EVENTS]\na-1 [001] 2: x: n=2");
  const Texts bundles = wire::all(trace, {1, 1});
  ASSERT_EQ(bundles.size(), 2U);
  EXPECT_TRUE(wire::show(bundles[0]).ends_with("} 1=1"));
  EXPECT_TRUE(wire::show(bundles[1]).ends_with("} 1=1 3=1"));
  EXPECT_EQ(wire::show(trace, {1, 34}), "1=1 2={1=1 3=0} | 1=2 2={1=1 3=9}");
}

TEST(TraceWriter, SetsTheClockAndNamesTheTasks) {
  const std::string trace = perfetto_of("main-5 (5) [000] 70: x: n=1\nworker-6 (5) [000] 80: x: n=2");
  EXPECT_EQ(wire::show(wire::all(trace, {1}).at(0)), "10=1 6={2=6 1={1=6 2=70}}");
  EXPECT_EQ(wire::show(trace, {1, 2}), "1={1=5 3='main'} 2={1=5 2='main' 3=5} 2={1=6 2='worker' 3=5}");
}

}  // namespace
}  // namespace sonde::perfetto
