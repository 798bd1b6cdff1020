#include "sonde/tracefs/session.h"

#include "test_support.h"

namespace sonde::tracefs {
namespace {

TEST(Session, KnowsWhatToWriteBack) {
  EXPECT_EQ(restorable_value("trace_clock", "local [global] boot\n"), "global");
  EXPECT_EQ(restorable_value("buffer_size_kb", "7 (expanded: 1408)\n"), "1408");
  EXPECT_EQ(restorable_value("set_ftrace_pid", "no pid\n"), "");
  EXPECT_EQ(restorable_value("set_event", "sched:sched_switch\nirq:softirq_entry\n"),
            "sched:sched_switch\nirq:softirq_entry");
  EXPECT_EQ(restorable_value("set_ftrace_filter", "#### all functions enabled ####\nf:traceoff:unlimited\n"), "");
  EXPECT_EQ(restorable_value("set_ftrace_filter", "vfs_read\ndummy_xmit [dummy]\n"), "vfs_read\ndummy_xmit:mod:dummy");
  EXPECT_EQ(restorable_value("events/a/b/filter", "none\n"), "0");
}

TEST(Session, PrefersTracefsToDebugfs) {
  EXPECT_EQ(tracefs_candidates("debugfs /d debugfs rw 0 0\nproc /proc proc rw 0 0\nx /my\\040trace tracefs rw 0 0\n"),
            (std::vector<std::string>{"/my trace", "/d/tracing"}));
}

// Plain files, which keep what is written to them.
struct FakeTracefs : ::testing::Test {
  FakeTracefs() {
    for (const char* file : {"tracing_on", "options/overwrite", "per_cpu/cpu0/stats"}) folder.write(file, "1\n");
    folder.write("current_tracer", "nop\n");
    folder.write("trace_clock", "local [global] boot\n");
  }
  std::unique_ptr<Session> open() const { return testing::must(Session::open(Tracefs(folder.path()))); }
  std::string value(const std::string& file) const { return testing::must(read_trimmed(folder.path() + '/' + file)); }

  testing::TempDir folder;
};

TEST_F(FakeTracefs, TheFirstValuesComeBack) {
  const auto session = open();
  const Buffer top = testing::must(session->claim_top_level(false));
  testing::must(top.set("trace_clock", "boot"));
  testing::must(top.set("tracing_on", "0"));
  testing::must(top.set("tracing_on", "2"));
  EXPECT_EQ(value("trace_clock"), "boot");
  testing::must(session->restore());
  EXPECT_EQ(value("trace_clock"), "global");
  EXPECT_EQ(value("tracing_on"), "1");
}

TEST_F(FakeTracefs, TheTopLevelHasOneUser) {
  folder.write("current_tracer", "wakeup\n");
  const auto first = open();
  EXPECT_TRUE(testing::contains(testing::failure(first->claim_top_level(false)), "its tracer is wakeup"));
  testing::must(first->claim_top_level(true));
  EXPECT_TRUE(testing::contains(testing::failure(open()->claim_top_level(true)), "another sonde"));
}

}  // namespace
}  // namespace sonde::tracefs
