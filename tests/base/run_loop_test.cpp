#include "sonde/base/run_loop.h"

#include <unistd.h>

#include <csignal>
#include <thread>

#include "sonde/base/progress.h"
#include "sonde/base/wake_flag.h"
#include "test_support.h"

namespace sonde {
namespace {

using testing::must;

constexpr uint64_t kOneMilli = 1'000'000;

void run_to_end(RunLoop& loop) {
  while (must(loop.wait())) continue;
}

TEST(RunLoop, EndsWithTheCommandAndGivesItsStatus) {
  const Console console("test");
  RunLoop loop = must(RunLoop::create({"sh", "-c", "exit 3"}));
  for (const int status : {3, 4}) {
    must(loop.start());
    run_to_end(loop);
    EXPECT_FALSE(loop.interrupted());
    EXPECT_EQ(loop.finish(console), status);
    must(loop.prepare_next({"sh", "-c", "exit 4"}));
  }
}

TEST(RunLoop, EachEndingSignalEndsTheRunAndTheCommand) {
  const Console console("test");
  for (const bool forwards : {false, true}) {
    for (const int signal : {SIGINT, SIGTERM, SIGQUIT, SIGHUP}) {
      const auto inherited = std::signal(signal, SIG_DFL);
      RunLoop loop = must(RunLoop::create({"sh", "-c", "ulimit -c 0; exec sleep 100"}, {.forwards_signal = forwards}));
      must(loop.start());
      ::raise(signal);
      EXPECT_FALSE(must(loop.wait()));
      EXPECT_TRUE(loop.interrupted());
      EXPECT_EQ(loop.finish(console), 128 + (forwards ? signal : SIGTERM));
      std::signal(signal, inherited);
    }
  }
}

TEST(RunLoop, UnderNohupAHangupIsIgnored) {
  const auto inherited = std::signal(SIGHUP, SIG_IGN);
  RunLoop loop = must(RunLoop::create());
  ::raise(SIGHUP);
  EXPECT_FALSE(loop.interrupted());
  std::signal(SIGHUP, inherited);
}

TEST(RunLoop, ACommandThatIgnoresTheSignalIsKilledAfterItsGrace) {
  const Console console("test");
  const testing::TempDir folder;
  const std::string ready = folder.path() + "/ready";
  RunLoop loop = must(
      RunLoop::create({"sh", "-c", "trap '' TERM; : >$0; exec sleep 100", ready}, {.grace_nanos = 20 * kOneMilli}));
  loop.end_when([&] { return path_exists(ready); });
  must(loop.start());
  run_to_end(loop);
  ::raise(SIGTERM);
  EXPECT_EQ(loop.finish(console), 128 + SIGKILL);
}

TEST(RunLoop, ACommandThatOutlastsTheDurationDidNotFail) {
  const Console console("test");
  RunLoop loop = must(RunLoop::create({"sleep", "100"}));
  const uint64_t started = monotonic_nanos();
  must(loop.start(10 * kOneMilli));
  run_to_end(loop);
  EXPECT_GE(monotonic_nanos() - started, 10 * kOneMilli);
  EXPECT_EQ(loop.finish(console), 0);
}

TEST(RunLoop, RunsTimersAndReturnsTheirFailure) {
  RunLoop loop = must(RunLoop::create());
  std::string calls;
  const auto beat = [&]() -> Status {
    calls += 'b';
    if (calls.size() == 4) return fail("enough");
    return {};
  };
  loop.after(kOneMilli, [&] {
    calls += 'a';
    loop.every(kOneMilli, beat);
    return Status();
  });
  Result<bool> goes_on = true;
  while (goes_on) goes_on = loop.wait();
  EXPECT_EQ(goes_on.error().message, "enough");
  EXPECT_EQ(calls, "abbb");
}

TEST(RunLoop, WakesForADescriptorAndEndsWithItsReader) {
  RunLoop loop = must(RunLoop::create());
  Pipe pipe = must(make_pipe());
  must(write_all(pipe.write_end.get(), "x"));
  loop.end_with_reader_of(pipe.write_end.get());
  EXPECT_TRUE(must(loop.wait({-1, pipe.read_end.get()})));
  pipe.read_end.reset();
  EXPECT_FALSE(must(loop.wait()));
}

TEST(RunLoop, EndsWithWatchedProcesses) {
  RunLoop loop = must(RunLoop::create());
  Workload watched = must(Workload::spawn({"true"}));
  loop.end_with({watched.pid()});
  EXPECT_TRUE(must(loop.wait({}, 0)));
  must(watched.start());
  run_to_end(loop);
  EXPECT_EQ(watched.wait(), 0);
}

TEST(RunLoop, AnotherThreadWakesItWithAFlag) {
  RunLoop loop = must(RunLoop::create());
  WakeFlag flag = must(WakeFlag::create());
  EXPECT_FALSE(flag.is_raised());
  const std::jthread other([&] { flag.raise(); });
  EXPECT_TRUE(must(loop.wait({flag.fd()})));
  EXPECT_TRUE(flag.is_raised());
  flag.lower();
  EXPECT_FALSE(flag.is_raised());
}

TEST(RunLoop, KeepsASnapshotRequest) {
  RunLoop loop = must(RunLoop::create({}, {.takes_snapshot_requests = true}));
  ::raise(SIGUSR2);
  EXPECT_TRUE(must(loop.wait()));
  EXPECT_TRUE(loop.take_snapshot_request());
  EXPECT_FALSE(loop.take_snapshot_request());
}

}  // namespace
}  // namespace sonde
