#include <sys/syscall.h>

#include "made_up_trace.h"
#include "sonde/script/analysis.h"
#include "sonde/script/user_scripts.h"
#include "test_support.h"

namespace sonde::script {
namespace {

using testing::contains;
using testing::must;
using Rows = std::vector<std::string>;

constexpr uint64_t kMilli = kNanosPerMilli;

// Each line with single spaces between its words.
Rows rows_of(const Output& out) {
  Rows rows;
  for (const std::string_view line : split(out.buffer(), '\n')) {
    const std::vector<std::string_view> words = split(line, ' ');
    rows.push_back(join({words.begin(), words.end()}, " "));
  }
  return rows;
}

// Without the heading.
Rows analyse(std::string_view name, const MadeUpTrace& trace, const std::vector<std::string>& arguments = {}) {
  const std::unique_ptr<Analysis> analysis = must(find_analysis(name)).create();
  OptionTable options;
  analysis->declare(options);
  must(analysis->take_operands(must(options.parse(arguments)).operands));
  record::ReplaySink sink(trace.metadata, {}, *analysis);
  must(analysis->begin(sink.replay()));
  must(sink.write(trace.records));
  must(sink.finish());
  Output out;
  must(analysis->print(out));
  const Rows rows = rows_of(out);
  return {rows.begin() + 1, rows.end()};
}

TEST(SyscallCounts, PairsEachReturnWithItsThreadsCall) {
  MadeUpTrace trace;
  const uint32_t enter = trace.add_event("raw_syscalls", "sys_enter", {"id"});
  const uint32_t exit = trace.add_event("raw_syscalls", "sys_exit", {"id", "ret"});
  trace.name(1, "one");
  trace.name(2, "two");
  trace.hit(exit, 1, 1 * kMilli, SYS_read, -2);  // it began before the recording
  trace.hit(enter, 1, 2 * kMilli, SYS_read);
  trace.hit(enter, 2, 3 * kMilli, SYS_write);
  trace.hit(exit, 1, 5 * kMilli, SYS_read, -2);
  trace.hit(enter, 1, 6 * kMilli, SYS_read);
  trace.hit(exit, 1, 7 * kMilli, SYS_read, 10);
  trace.hit(exit, 2, 13 * kMilli, SYS_write, 10);
  EXPECT_EQ(analyse("syscall-counts", trace), (Rows{"read 2 1 4.000", "write 1 0 10.000"}));
  EXPECT_EQ(analyse("syscall-counts", trace, {"two"}), Rows{"write 1 0 10.000"});
}

TEST(SchedLatency, CountsWaitsAfterWakeupsAndPreemptionsButNotSleeps) {
  constexpr int kRunnable = 0;
  constexpr int kAsleep = 1;
  MadeUpTrace trace;
  const uint32_t change =
      trace.add_event("sched", "sched_switch", {"prev_comm", "prev_pid", "prev_state", "next_comm", "next_pid"});
  const uint32_t wakeup = trace.add_event("sched", "sched_wakeup", {"pid"});
  trace.hit(change, 1, 10 * kMilli, "one", 1, kAsleep, "two", 2);
  trace.hit(wakeup, 2, 50 * kMilli, 1);
  trace.hit(change, 2, 53 * kMilli, "two", 2, kRunnable, "one", 1);
  trace.hit(change, 1, 60 * kMilli, "one", 1, kAsleep, "two", 2);
  EXPECT_EQ(analyse("sched-latency", trace),
            (Rows{"two 2 1 7.000 7.000 7.000 0.053000", "one 1 1 3.000 3.000 3.000 0.050000"}));
}

TEST(Filerw, AddsUpEachFileAndTellsItsPattern) {
  MadeUpTrace trace;
  const uint32_t read = trace.add_event("vfs", "generic_file_aio_read", {"pos", "bytes", "fname"});
  const uint32_t write = trace.add_event("vfs", "generic_file_aio_write", {"pos", "bytes", "fname"});
  trace.name(1, "one");
  for (int step = 0; step < 4; ++step) {
    trace.hit(read, 1, 10 * step + 1, 100 * step, 100, "/in,put");
    trace.hit(write, 1, 10 * step + 2, 1000 - 300 * step, 10, "/output");
  }
  EXPECT_EQ(analyse("filerw", trace, {"--csv"}),
            (Rows{"read,0,1,one,\"/in,put\",4,400,0,sequential", "write,0,1,one,/output,4,40,0,random"}));
  EXPECT_EQ(analyse("filerw", trace, {"--csv", "--top", "1", "one"}).at(1), "write,0,1,one,/output,1,10,0,1,0,2,1000");
}

TEST(Analyses, EachSaysHowToRecordWhatItLacks) {
  MadeUpTrace trace;
  trace.add_event("other", "event", {});
  for (const AnalysisInfo& info : all_analyses()) {
    const std::unique_ptr<Analysis> analysis = info.create();
    record::ReplaySink sink(trace.metadata, {}, *analysis);
    EXPECT_TRUE(contains(testing::failure(analysis->begin(sink.replay())), fmt::format("record {}'", info.name)));
  }
  EXPECT_TRUE(contains(testing::failure(find_analysis("filewr")), "did you mean 'filerw'"));
}

TEST(Analyses, RunLiveOnACommand) {
  struct Faults : Analysis {
    Status take_operands(const std::vector<std::string>&) override { return {}; }
    Status begin(replay::Replay&) override { return {}; }
    void on_sample(const replay::Sample&) override { ++samples; }
    Status print(Output&) override { return {}; }
    uint64_t samples = 0;
  } faults;
  const Console console("test");
  record::RecorderOptions recorder;
  recorder.events.requests = {{"faults/period=1/u"}};
  const record::LiveRun run = must(run_live(faults, recorder, {}, {"sh", "-c", "exit 5"}, console));
  EXPECT_EQ(run.exit_status, 5);
  EXPECT_GT(faults.samples, 10);
  EXPECT_EQ(faults.samples, run.sink->samples());
}

TEST(UserScripts, AreFoundByNameAndListedWithTheirFirstComment) {
  const testing::TempDir folder;
  const std::string path = folder.write("mine.py", "#!/usr/bin/python3\n\"\"\"Counts things.\"\"\"\n");
  EXPECT_EQ(find_user_script("mine", folder.path()), path);
  EXPECT_EQ(find_user_script("other", folder.path()), "");
  Output out;
  list_analyses(out, folder.path());
  EXPECT_EQ(rows_of(out).back(), "mine Counts things.");
}

}  // namespace
}  // namespace sonde::script
