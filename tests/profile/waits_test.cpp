#include "sonde/profile/waits.h"

#include <gtest/gtest.h>

#include "made_profile.h"

namespace sonde::profile {
namespace {

// The function that gets the Self of that stack, in an event of that unit.
std::string charged(const std::string& stack, Event::Unit unit = Event::Unit::kWallNanos) {
  Profile profile = testing::made_profile({{stack}});
  Bucket bucket = profile.buckets().at(0);
  bucket.context = profile.intern_context({.event = profile.add_event({"time", unit})});
  profile.set_buckets({bucket}, {});
  charge_waits_to_waiters(profile);
  EXPECT_EQ(profile.buckets().at(0).stack, bucket.stack);
  EXPECT_EQ(profile.totals().back(), (Totals{testing::kMadePeriod, 1}));
  return profile.frames().function_of(profile.buckets().at(0).leaf).name;
}

TEST(Waits, GoToTheInnermostRealFunctionOutsideTheKernel) {
  EXPECT_EQ(charged("main;nap;k:do_nanosleep;k:schedule;k:[sleeping]"), "nap");
  EXPECT_EQ(charged("main;spin;k:irq_exit;k:schedule;k:[waiting for a CPU]"), "spin");
  EXPECT_EQ(charged("main;lock;i:futex;k:schedule;k:[sleeping]"), "lock");
  EXPECT_EQ(charged("main;schedule_job;k:schedule;k:[sleeping]"), "schedule_job");
}

TEST(Waits, OfAKernelThreadStayOutsideTheScheduler) {
  EXPECT_EQ(charged("k:kthread;k:rcu_gp_fqs_loop;k:schedule_timeout;k:schedule;k:__schedule;k:[sleeping]"),
            "rcu_gp_fqs_loop");
  EXPECT_EQ(charged("k:kthread;k:kswapd;k:__cond_resched;k:__schedule;k:[waiting for a CPU]"), "kswapd");
}

TEST(Waits, TimeOnACpuStaysInTheKernel) {
  EXPECT_EQ(charged("main;read;k:copy_page"), "copy_page");
  EXPECT_EQ(charged("main;read;k:schedule", Event::Unit::kCpuNanos), "schedule");
}

TEST(Waits, AnOffCpuEventNeedsNoMark) { EXPECT_EQ(charged("main;read;k:schedule", Event::Unit::kOffCpuNanos), "read"); }

}  // namespace
}  // namespace sonde::profile
