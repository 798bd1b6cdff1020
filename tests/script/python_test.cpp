// Python starts once in a process, so each script runs in a child, and prints to standard error.
#include "sonde/script/python.h"

#include <unistd.h>

#include "made_up_trace.h"
#include "sonde/perfdata/writer.h"
#include "test_support.h"

namespace sonde::script {
namespace {

class Python : public ::testing::Test {
 protected:
  void SetUp() override {
#ifdef SONDE_STATIC
    GTEST_SKIP() << "the static build has no Python";
#endif
    MadeUpTrace trace;
    const uint32_t event = trace.add_event("disk", "read", {"fname", "size", "class"});
    trace.name(7, "reader");
    trace.hit(event, 7, 1'000'000'002, "/a", -5, 1);
    trace.hit(event, 7, 3'000'000'004, "/b", 6, 1);
    ReplacedFile file = testing::must(ReplacedFile::open(path_));
    perfdata::Writer writer = testing::must(perfdata::Writer::create(file, trace.metadata));
    testing::must(writer.write(trace.records));
    testing::must(writer.finish());
    testing::must(file.commit());
  }

  [[noreturn]] void run(const std::string& source) const {
    ::dup2(STDERR_FILENO, STDOUT_FILENO);
    const auto recording = testing::must(replay::Recording::open(path_, {}));
    const std::string script =
        folder_.write("script.py", source.empty() ? starter_script(recording->replay()) : source);
    ::_exit(testing::must(run_python_script({script, "argument"}, *recording, false)));
  }

  testing::TempDir folder_;
  std::string path_ = folder_.path() + "/perf.data";
};

TEST_F(Python, AHandlerGetsPerfsArgumentsBetweenBeginAndEnd) {
  const std::string source = R"(
import sys
def trace_begin(): print("begin", sys.argv[1], end="|")
def disk__read(name, context, cpu, secs, nsecs, pid, comm, chain, fname, size, kind):
    print(name, secs, nsecs, pid, comm, fname, size, end="|")
def trace_end(): sys.exit(3)
)";
  EXPECT_EXIT(run(source), ::testing::ExitedWithCode(3),
              R"(begin argument\|disk__read 1 2 7 reader /a -5\|disk__read 3 4 7 reader /b 6\|)");
}

TEST_F(Python, AnExceptionStopsTheScriptWithItsTraceback) {
  EXPECT_EXIT(run("def trace_unhandled(name, context, fields): raise KeyError(fields['fname'])\n"),
              ::testing::ExitedWithCode(1), "line 1, in trace_unhandled.*KeyError: '/a'\n$");
}

TEST_F(Python, TheStarterScriptRunsEvenWithAFieldNamedAsAKeyword) {
  EXPECT_EXIT(run(""), ::testing::ExitedWithCode(0), "fname=/b, size=6, class=1\nin trace_end");
}

}  // namespace
}  // namespace sonde::script
