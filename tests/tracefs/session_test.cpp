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

}  // namespace
}  // namespace sonde::tracefs
