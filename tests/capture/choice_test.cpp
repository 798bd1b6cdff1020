#include "sonde/capture/choice.h"

#include "sonde/capture/catalog.h"
#include "test_support.h"

namespace sonde::capture {
namespace {

EventSources sources_in(const testing::TempDir& tree) {
  tree.write("events/sched/sched_switch/id", "7");
  return {tree.path() + "/pmus", [&tree] { return Result<std::string>(tree.path()); }, false};
}

TEST(Choice, FiltersGoToTheTracepointsOfTheLastRequest) {
  const testing::TempDir tree;
  EventChoice choice;
  EXPECT_FALSE(choice.add_filter("a == 1"));
  choice.requests.push_back({"faults,sched:sched_switch"});
  testing::must(choice.add_filter("a == 1"));
  testing::must(choice.add_filter("b == 2"));
  const std::vector<Event> events = testing::must(choice.resolve(sources_in(tree), "cs"));
  ASSERT_EQ(events.size(), 2);
  EXPECT_EQ(events[0].filter, "");
  EXPECT_EQ(events[1].filter, "(a == 1) && (b == 2)");
}

TEST(Choice, TheCommandIsTheTargetOnlyWhereThereIsNoOther) {
  EXPECT_EQ(testing::must(TargetChoice().resolve(9, false)).child, 9);
  EXPECT_TRUE(testing::must(TargetChoice{.all_cpus = true}.resolve(9, false)).system_wide());
  const Target thread = testing::must(TargetChoice{.target = {.tids = {5}}}.resolve(9, false));
  EXPECT_EQ(thread.child, -1);
  EXPECT_FALSE(thread.inherit);
  EXPECT_FALSE((TargetChoice{.all_cpus = true, .target = {.pids = {5}}}.resolve(9, false)));
}

TEST(Catalog, NarrowsByKindAndPattern) {
  const testing::TempDir tree;
  Output out;
  print_catalog(testing::must(search_events({"sw", "tracepoint", "*SWITCH", "cs"}, sources_in(tree))),
                {.names_only = true}, out);
  EXPECT_EQ(out.buffer(), "context-switches\nsched:sched_switch\n");
}

TEST(Catalog, AKindThatCannotBeListedFailsOnlyWhereItIsNamed) {
  const EventSources no_tracefs{"/absent", nullptr, false};
  EXPECT_FALSE(search_events({"tracepoint"}, no_tracefs));
  const Catalog catalog = testing::must(search_events({"minor-faults"}, no_tracefs));
  EXPECT_EQ(catalog.entries.size(), 1);
  ASSERT_EQ(catalog.notices.size(), 1);
  EXPECT_TRUE(testing::contains(catalog.notices[0].message, "tracepoint events are left out"));
}

}  // namespace
}  // namespace sonde::capture
