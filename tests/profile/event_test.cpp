#include "sonde/profile/event.h"

#include <gtest/gtest.h>

namespace sonde::profile {
namespace {

TEST(Event, ModifiersThatLeaveTheCostAloneDoNotTellEventsApart) {
  EXPECT_EQ(Event{"cycles:pppH"}.key(), "cycles");
  EXPECT_EQ(Event{"cycles:uP"}.key(), "cycles:u");
  EXPECT_EQ(Event{"sched:sched_switch"}.key(), "sched:sched_switch");
}

}  // namespace
}  // namespace sonde::profile
