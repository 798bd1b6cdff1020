#include "sonde/import/script_profile.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <map>

#include "sonde/symbols/object.h"

namespace sonde::importers {
namespace {

using Stacks = std::map<std::string, uint64_t>;

constexpr std::string_view kTwoThreads =
    "# hostname : box\n"
    "# cmdline : /usr/bin/perf record -g -- /opt/app in.txt \n"
    "#\n"
    "pool 2    41/42    [001]    10.000000:       1000 cpu-clock: \n"
    "\tffffffff81000010 read+0x4 ([kernel.kallsyms])\n"
    "\t            1200 main+0x20 (/opt/app)\n"
    "\n"
    "app    41/41    [000]    11.000000:       3000 cpu-clock: \n"
    "\t            11b7 inner+0x17\n"
    "  a.c:5 (inlined)\n"
    "\t            11b7 work+0x17 (/opt/app)\n"
    "  a.c:7\n"
    "\t            1200 main+0x20 (/opt/app)\n"
    "  a.c:9\n"
    "\n"
    "app    41/41    [000]    12.000000:          7 page-faults: \n"
    "\n";

ScriptProfile counted(std::string_view text, const profile::ProfileOptions& keep = {},
                      const replay::ReplayOptions& options = {}, std::string_view times = "") {
  Result<ScriptProfile> script = count_script(text, "file", keep, options, times);
  if (!script) throw std::runtime_error(script.error().message);
  return script.take();
}

Stacks stacks_of(ScriptProfile script) {
  profile::Profile& profile = script.profile;
  profile.stack_lone_leaves();
  Stacks stacks;
  for (const profile::Bucket& bucket : profile.buckets()) {
    std::string path = profile.text(profile.context_of(bucket).comm);
    for (const replay::FrameId frame : profile.stacks().root_first(bucket.stack))
      path += ';' + profile.frames().function_of(frame).name;
    stacks[path] += bucket.period;
  }
  return stacks;
}

TEST(ScriptProfile, HasTheEventsTimesAndHeaderOfTheText) {
  const profile::Profile profile = counted(kTwoThreads, {.timeline = true}).profile;
  ASSERT_EQ(profile.events().size(), 2);
  EXPECT_TRUE(profile.events()[0].in_nanos());
  EXPECT_EQ(profile.totals(), (std::vector<profile::Totals>{{4000, 2}, {7, 1}}));
  EXPECT_EQ(profile.sources()[0].host, "box");
  EXPECT_EQ(profile.title(), "app in.txt");
  EXPECT_EQ(profile.moments().back().time, 2'000'000'000);
  EXPECT_EQ(profile.frames().kind(profile.buckets()[0].leaf), replay::FrameKind::kKernel);
  EXPECT_TRUE(profile.notices().empty());
}

TEST(ScriptProfile, GivesSelfToTheRealFunctionAtTheInnermostLine) {
  const profile::Profile profile = counted(kTwoThreads, {.inlined = true, .leaf_addresses = true}).profile;
  const profile::Bucket& bucket = profile.buckets()[1];
  EXPECT_EQ(profile.frames().function_of(bucket.leaf).name, "work");
  EXPECT_EQ(profile.frames().location(bucket.leaf).line, 5);
  const replay::Function& innermost = profile.frames().function_of(profile.stacks().frame(bucket.stack));
  EXPECT_TRUE(innermost.inlined());
  EXPECT_EQ(innermost.object->name(), "app");
  EXPECT_EQ(stacks_of(counted(kTwoThreads)),
            (Stacks{{"pool 2;main;read", 1000}, {"app;main;work", 3000}, {"app;[unknown]", 7}}));
}

TEST(ScriptProfile, AppliesFiltersAndTheLimitOnFrames) {
  EXPECT_EQ(stacks_of(counted(kTwoThreads, {}, {.filter = {.cpus = {1}}})), (Stacks{{"pool 2;main;read", 1000}}));
  EXPECT_EQ(stacks_of(counted(kTwoThreads, {}, {}, "40%-60%")), (Stacks{{"app;main;work", 3000}}));
  EXPECT_EQ(stacks_of(counted(kTwoThreads, {.inlined = true}, {.filter = {.objects = {"app"}}, .max_stack = 1})),
            (Stacks{{"app;work;inner", 3000}}));
  EXPECT_EQ(count_script("app  4100 cycles:\n", "file", {}, {.filter = {.pids = {4100}}}).error().message,
            "file has no column for pid, which the filter needs");
}

TEST(ScriptProfile, DecidesForTheWholeTextWhetherNamesAreFollowedByIds) {
  EXPECT_EQ(stacks_of(counted("pool 123 \n\t10 f\n\nmain \n\t10 f\n\n")), (Stacks{{"pool 123;f", 1}, {"main;f", 1}}));
  EXPECT_EQ(stacks_of(counted("app 7 cycles:\n\t10 f\n\napp 12345 cycles:\n\t10 f\n")), (Stacks{{"app;f", 2}}));
}

TEST(ScriptProfile, ReadsStacksAloneAndStacksThatHaveLostTheirIndentation) {
  EXPECT_EQ(stacks_of(counted("\n\t10 f\n\t20 main\n\n\n\t20 main\n")), (Stacks{{";main;f", 1}, {";main", 1}}));
  EXPECT_EQ(stacks_of(counted("dd 19983 cycles:\n10 f (/a)\n20 main (/a)\ndd 19983 cycles:\n20 main (/a)")),
            (Stacks{{"dd;main;f", 1}, {"dd;main", 1}}));
}

TEST(ScriptProfile, CountsWhatIsLostAndWhatItLeavesOut) {
  ScriptProfile script = counted(
      "\t20 orphan (/a)\n\n"
      "app  4100 1.0: PERF_RECORD_LOST lost 12\n"
      "app  4100 1.1: 5 cycles:\n\t10 f (/a)\nFailed to open /b, continuing without symbols\n\t20 main (/a)\n\n"
      "Warning:\nProcessed 3 events and lost 1 chunks!\n\n");
  EXPECT_EQ(script.remainder.lost, 12);
  EXPECT_EQ(script.profile.notices().back().message,
            "file: left out 4 line(s) that are no part of a sample, the first at line 1");
  EXPECT_EQ(stacks_of(std::move(script)), (Stacks{{"app;main;f", 5}}));
}

TEST(ScriptProfile, RefusesPeriodsThatOverflow) {
  EXPECT_FALSE(count_script("a 1 1.0: 9223372036854775807 e:\na 1 1.0: 1 e:\n", "file", {}, {}));
}

TEST(ScriptLikeness, IsNoneForOtherText) {
  EXPECT_EQ(script_likeness(kTwoThreads), ScriptLikeness::kSure);
  EXPECT_EQ(script_likeness("  worker-501   [000]    10.000100: sched_switch: a\n"), ScriptLikeness::kPossible);
  for (const std::string_view text : {"main;work 3\n", "thread 12 step: a;b 34\n", "main;work 123456789012345\n",
                                      "app;deadbeefdeadbeef                12\n", "Note: some prose\n", ""})
    EXPECT_EQ(script_likeness(text), ScriptLikeness::kNone) << text;
}

}  // namespace
}  // namespace sonde::importers
