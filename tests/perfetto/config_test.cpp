#include "sonde/perfetto/config.h"

#include "sonde/perfetto/request.h"
#include "test_support.h"

namespace sonde::perfetto {
namespace {

using namespace std::string_view_literals;
using testing::contains;
using testing::failure;
using testing::must;
using Names = std::vector<std::string>;

Config from_text(std::string_view text) { return must(parse_config(text, true, "f")); }
std::string mistake_in(std::string_view text) { return failure(parse_config(text, true, "f")); }
std::string source(std::string_view name, std::string_view fields) {
  return fmt::format("data_sources {{ config {{ name: '{}' {} }} }}\n", name, fields);
}
std::string plan_of(const Config& config) {
  Output out;
  print_plan(config, out);
  return out.buffer();
}

TEST(TextConfig, TakesEverySpellingOfTheSyntax) {
  const Config config = from_text(
      "\xef\xbb\xbf# comment\nbuffers: < size_kb: 0x10; fill_policy: 2 >,\xc2\xa0"
      R"(buffers [{size_kb: 010}, {size_kb: 1}] data_sources: [] write_into_file: t output_path: "a\x2f\101" 'b\t\'')");
  ASSERT_EQ(config.buffers.size(), 3U);
  EXPECT_EQ(config.buffers[0].size, 16U << 10);
  EXPECT_TRUE(config.buffers[0].discard);
  EXPECT_EQ(config.buffers[1].size, 8U << 10);
  EXPECT_FALSE(config.buffers[1].discard);
  EXPECT_TRUE(config.write_into_file);
  EXPECT_EQ(config.output_path, "a/Ab\t'");
}

TEST(TextConfig, MistakesHaveAPlace) {
  EXPECT_EQ(mistake_in("\n  buffers { size_kb: 1"), "f:2:3: 'buffers' is never closed with '}'\n");
  EXPECT_EQ(mistake_in("output_path: 'x\n'"), "f:1:14: a string is not closed on its line\n");
  EXPECT_EQ(mistake_in("duration_ms 5"), "f:1:13: expected ':' or '{' after 'duration_ms', found '5'\n");
  EXPECT_EQ(mistake_in("a: [1 2]"), "f:1:7: expected ',' or ']'\n");
  EXPECT_EQ(mistake_in("duration_ms: -1"), "f:1:14: duration_ms takes a whole number from 0 to 4294967295\n");
  EXPECT_EQ(mistake_in("buffers { size_kb: 1 fill_policy: DISCRAD }"),
            "f:1:35: fill_policy has no value DISCRAD\ndid you mean 'DISCARD'?");
  EXPECT_TRUE(contains(mistake_in(source("linux.ftrace", "target_buffer: 1")), "the last buffer is number 0"));
  std::string nested;
  for (int depth = 0; depth < 100; ++depth) nested += "a{";
  EXPECT_TRUE(contains(mistake_in(nested), "nested too deeply"));
}

TEST(BinaryConfig, ReadsPackedListsAndPassesOverFixedFields) {
  // buffers { size_kb: 4 }, a fixed32 in field 99, and linux.sys_stats with stat_period_ms: 50 stat_counters: [1, 4]
  const Config config = must(parse_config(
      "\x0a\x02\x08\x04\x9d\x06\0\0\0\0\x12\x1c\x0a\x1a\x0a\x0flinux.sys_stats\xc2\x06\x06\x28\x32\x32\x02\x01\x04"sv,
      false, "f"));
  EXPECT_EQ(config.buffers.at(0).size, 4096U);
  EXPECT_EQ(config.sys_stats.at(0).periods_ms.at(SysStatsConfig::kStat), 50U);
  EXPECT_EQ(config.sys_stats.at(0).stat, (std::vector<uint32_t>{1, 4}));
  EXPECT_EQ(config.warnings, std::vector<Notice>{{"ignoring the unsupported field 99"}});
}

TEST(BinaryConfig, IsToldFromText) {
  EXPECT_TRUE(contains(failure(parse_config("duration_ms: 5", false, "f")), "needs --txt"));
  EXPECT_TRUE(contains(failure(parse_config("\x0a\x7f\x08", false, "f")), "not a binary TraceConfig"));
  EXPECT_TRUE(contains(failure(parse_config("\x0a\x02\x08\x80", false, "f")), "buffers is damaged"));
  EXPECT_TRUE(contains(mistake_in("\x18\x05"), "drop --txt"));
}

TEST(Config, MergesFtraceSources) {
  const Config config =
      from_text(source("linux.ftrace", "ftrace_config { ftrace_events: ['a', 'b'] buffer_size_kb: 64 }") +
                source("linux.ftrace", "ftrace_config { ftrace_events: ['b', 'print'] buffer_size_kb: 8 }"));
  const FtraceConfig ftrace = config.ftrace.value_or(FtraceConfig());
  EXPECT_EQ(ftrace.events, (Names{"a", "b", "print"}));
  EXPECT_EQ(ftrace.buffer_kb, 64U);
  EXPECT_TRUE(ftrace.markers);
}

TEST(Config, WarnsOnceOfWhatItIgnores) {
  const Config config = from_text(source("android.log", "") + source("android.log", "") + "duraton_ms: 5");
  EXPECT_EQ(config.warnings,
            (std::vector<Notice>{{"ignoring the data source 'android.log', which only Android has"},
                                 {"ignoring the unsupported field duraton_ms", "did you mean 'duration_ms'?"}}));
  EXPECT_FALSE(config.records_anything());
}

TEST(Config, AnUnknownCounterIsOnlyAWarning) {
  const Config config =
      from_text(source("linux.sys_stats",
                       "sys_stats_config { meminfo_period_ms: 1 meminfo_counters: [MEMINFO_CACHED, MEMINFO_NOVEL] }"));
  EXPECT_EQ(config.sys_stats.at(0).meminfo, std::vector<uint32_t>{5});
  EXPECT_EQ(config.sys_stats.at(0).periods_ms.at(SysStatsConfig::kMeminfo), 10U);
  EXPECT_TRUE(contains(config.warnings.at(0).message, "no value MEMINFO_NOVEL"));
}

TEST(Config, SaysWhatToSampleInPerfsWords) {
  const auto perf = [](std::string_view fields) {
    return from_text(source("linux.perf", fmt::format("perf_event_config {{ {} }}", fields))).perf.at(0);
  };
  const PerfConfig counted = perf("timebase { counter: 11 period: 9 modifiers: [EVENT_MODIFIER_COUNT_USERSPACE, 2] }");
  EXPECT_EQ(counted.event, "instructions:uk");
  EXPECT_EQ(counted.name, "instructions");
  EXPECT_FALSE(counted.stacks);
  EXPECT_EQ(perf("timebase { tracepoint { name: 'sched/sched_switch' } }").event, "sched:sched_switch");
  const PerfConfig scoped =
      perf("target_pid: 1 callstack_sampling { scope { target_pid: 2 } user_frames: UNWIND_SKIP }");
  EXPECT_EQ(scoped.pids, (std::vector{2, 1}));
  EXPECT_EQ(scoped.user_frames, PerfConfig::UserFrames::kNone);
}

TEST(Scope, GoesByIdProgramOrThreadName) {
  EXPECT_TRUE(PerfConfig().admits(1, {}, "any"));
  const PerfConfig perf{.pids = {5}, .excluded_pids = {9}, .commands = {"ap*", "/opt/*"}, .excluded_commands = {"gc"}};
  EXPECT_TRUE(perf.admits(5, {"other"}, "main"));
  EXPECT_TRUE(perf.admits(6, {"/bin/app", "--flag"}, "main"));
  EXPECT_TRUE(perf.admits(6, {"/opt/tool"}, "main"));
  EXPECT_TRUE(perf.admits(6, {}, "apmd"));
  EXPECT_FALSE(perf.admits(6, {"/apps/tool"}, "main"));
  EXPECT_FALSE(perf.admits(9, {"app"}, "main"));
  EXPECT_FALSE(perf.admits(5, {"app"}, "gc"));
}

TEST(Plan, ListsEachSource) {
  const Config config = from_text(
      "buffers { size_kb: 1024 } buffers { size_kb: 8 fill_policy: DISCARD name: 'small' } duration_ms: 20\n" +
      source("linux.ftrace", R"(ftrace_config { ftrace_events: 'x\033' atrace_categories: 'idle' })") +
      source("linux.process_stats", "target_buffer_name: 'small' process_stats_config { proc_stats_poll_ms: 1 }") +
      source("linux.sys_stats", "sys_stats_config { psi_period_ms: 30 vmstat_period_ms: 40 }") +
      source("linux.perf", "perf_event_config { callstack_sampling { user_frames: UNWIND_FRAME_POINTER } }"));
  EXPECT_EQ(plan_of(config), R"(duration: 20 ms
written: at the end
buffer 0: 1.0 MB, dropping the oldest when full
buffer 1: 8.0 KB, dropping the newest when full
linux.ftrace, to buffer 0: 1 events
  event x\x1b
  category idle: power/cpu_idle
  applications' markers
linux.process_stats, to buffer 1
  memory every 100 ms
linux.sys_stats, to buffer 0
  vmstat every 40 ms
  psi every 30 ms
linux.perf, to buffer 0: cpu-clock at 10 Hz
  user frames: frame pointers; kernel frames: none
)");
}

TEST(Request, BareEventsRunForTenSecondsOrWithTheCommand) {
  const Config config = must(config_for({.events = {"sched", "irq/*"}}));
  EXPECT_EQ(config.duration_ms, 10'000U);
  EXPECT_EQ(config.ftrace.value_or(FtraceConfig()).categories, Names{"sched"});
  EXPECT_EQ(config.ftrace.value_or(FtraceConfig()).events, Names{"irq/*"});
  EXPECT_EQ(must(config_for({.events = {"sched"}, .has_command = true})).duration_ms, 0U);
  EXPECT_EQ(config_for({}).error().exit_status, 2);
}

TEST(Request, OptionsOverrideTheFile) {
  const testing::TempDir folder;
  const Config config = must(config_for({.config_path = folder.write("c", "duration_ms: 9 buffers { size_kb: 1 }"),
                                         .is_text = true,
                                         .duration_nanos = 1'000'001,
                                         .buffer_size = 8192,
                                         .file_size = 4096}));
  EXPECT_EQ(config.duration_ms, 2U);
  EXPECT_EQ(config.buffers.at(0).size, 8192U);
  EXPECT_EQ(config.max_file_size, 4096U);
  EXPECT_TRUE(config.write_into_file);
  EXPECT_TRUE(config.process_stats.empty());
}

}  // namespace
}  // namespace sonde::perfetto
