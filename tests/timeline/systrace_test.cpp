#include "sonde/timeline/systrace.h"

#include "sonde/timeline/load_meter.h"
#include "test_support.h"

namespace sonde::timeline {
namespace {

using Names = std::vector<std::string>;

Result<ChosenEvents> choose_from_a_small_kernel(const SystraceOptions& options) {
  return choose_events(options, EventCatalog({"irq/softirq_entry", "irq/softirq_exit", "power/cpu_idle",
                                              "sched/sched_switch", "sched/sched_wakeup"}));
}

TEST(Systrace, TakesWhatTheKernelHasOfEachCategory) {
  const ChosenEvents chosen = testing::must(choose_from_a_small_kernel({.idle = true, .workqueue = true}));
  EXPECT_EQ(chosen.names, (Names{"sched/sched_switch", "sched/sched_wakeup", "power/cpu_idle"}));
  EXPECT_EQ(chosen.warnings, std::vector<Notice>{{"this kernel has none of the --workqueue events (workqueue/*)"}});
}

TEST(Systrace, NamedEventsMustExist) {
  EXPECT_EQ(
      testing::must(choose_from_a_small_kernel({.events = {"irq", "power:cpu*", "sched_switch"}, .no_sched = true}))
          .names,
      (Names{"irq/softirq_entry", "irq/softirq_exit", "power/cpu_idle", "sched/sched_switch"}));
  EXPECT_EQ(testing::failure(choose_from_a_small_kernel({.events = {"cpu_idel"}})),
            "this kernel has no event 'cpu_idel'\ndid you mean 'cpu_idle'?");
}

TEST(LoadMeter, CountsWaitingAsIdleAndGuestsOnce) {
  LoadMeter meter;
  EXPECT_TRUE(meter.measure("cpu 1 1 1 1\ncpu2 10 0 0 10 0 0 0 0 0\n").empty());
  const auto loads = meter.measure("cpu 1 1 1 1\ncpu2 30 0 5 60 25 0 0 0 20\nintr 5\n");
  EXPECT_EQ(loads, (std::vector<std::pair<uint32_t, unsigned>>{{2, 25}}));
}

}  // namespace
}  // namespace sonde::timeline
