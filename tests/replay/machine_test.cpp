#include "sonde/replay/machine.h"

#include <unistd.h>

#include "made_recording.h"
#include "sonde/replay/cgroup_names.h"

namespace sonde::replay {
namespace {

class Machines : public ::testing::Test {
 protected:
  // Applies what has been added to `made` since the last call.
  void apply() {
    perfdata::for_each_record(made.records, [&](perfdata::Record record) { EXPECT_TRUE(machine.apply(record)); });
    made.records.clear();
  }
  std::string path_at(int32_t pid, int32_t tid, uint64_t address) {
    const MappedRange* range = machine.thread(pid, tid).space->find(address);
    return range ? range->object->path() : "nothing";
  }
  std::string name_of(int32_t pid, int32_t tid) { return machine.comm(machine.thread(pid, tid).comm); }

  testing::MadeRecording made;
  Machine machine{made.metadata, {.this_machine = false}};
};

TEST_F(Machines, ThreadsShareMappingsAndForksTakeThemAlong) {
  made.rename(1, 1, "parent");
  made.map(1, 0x1000, 0x1000, "/before");
  made.task(PERF_RECORD_FORK, {1, 1, 2, 1});
  made.task(PERF_RECORD_FORK, {3, 1, 3, 1});
  made.map(1, 0x2000, 0x1000, "/parent");
  made.map(3, 0x1000, 0x800, "/child");
  apply();
  EXPECT_EQ(path_at(1, 2, 0x2000), "/parent");
  EXPECT_EQ(path_at(3, 3, 0x2000), "nothing");
  EXPECT_EQ(path_at(3, 3, 0x1000), "/child");
  EXPECT_EQ(path_at(3, 3, 0x1800), "/before");
  EXPECT_EQ(path_at(1, 1, 0x1000), "/before");
  EXPECT_EQ(name_of(3, 3), "parent");
}

TEST_F(Machines, AReusedIdStartsAfresh) {
  made.rename(1, 1, "shell");
  made.rename(5, 5, "first");
  made.map(5, 0x1000, 0x1000, "/first");
  made.task(PERF_RECORD_EXIT, {5, 1, 5, 1});
  apply();
  EXPECT_EQ(path_at(5, 5, 0x1000), "/first");  // it is sampled for a moment after its EXIT
  made.task(PERF_RECORD_FORK, {5, 1, 5, 1});
  apply();
  EXPECT_EQ(path_at(5, 5, 0x1000), "nothing");
  EXPECT_EQ(name_of(5, 5), "shell");
}

TEST_F(Machines, ThreadsThatWereNeverAnnouncedAreNamedAsInPerf) {
  EXPECT_EQ(name_of(7, 8), ":8");
  EXPECT_EQ(name_of(0, 0), "swapper");
  EXPECT_FALSE(machine.thread(7, 8).named);
}

TEST_F(Machines, ForgetsTheNamesAndObjectsOfProcessesLongGone) {
  made.rename(1, 1, "stays");
  made.map(1, 0x1000, 0x1000, "/stays");
  std::weak_ptr<symbols::Object> first_object;
  CommId first_name = 0;
  for (int32_t pid = 2; pid < 20'000; ++pid) {
    made.rename(pid, pid, "job" + std::to_string(pid));
    made.map(pid, 0x1000, 0x1000, "/job" + std::to_string(pid));
    made.task(PERF_RECORD_EXIT, {pid, 1, pid, 1});
    apply();
    if (pid == 2) first_object = machine.thread(2, 2).space->find(0x1000)->object;
    if (pid == 2) first_name = machine.thread(2, 2).comm;
    if (pid % 2000 == 0) machine.forget_unused();
  }
  EXPECT_TRUE(first_object.expired());
  EXPECT_THROW(machine.comm(first_name), std::out_of_range);
  EXPECT_EQ(name_of(1, 1), "stays");
  EXPECT_EQ(path_at(1, 1, 0x1000), "/stays");
}

TEST_F(Machines, ForgetsThreadsWhoseExitWasLostButNotThoseThatRun) {
  constexpr int32_t kBeyondAnyPid = 1 << 23;
  const int32_t self = ::getpid();
  made.map(self, 0x1000, 0x1000, "/runs");
  for (int32_t pid = kBeyondAnyPid; pid < kBeyondAnyPid + 2000; ++pid) made.map(pid, 0x1000, 0x1000, "/gone");
  apply();
  const std::weak_ptr<AddressSpace> space = machine.thread(kBeyondAnyPid, kBeyondAnyPid).space;
  const auto look = [&] {
    machine.find_lost_exits();
    machine.forget_earlier_exits();
  };
  look();
  look();
  EXPECT_FALSE(space.expired());  // its samples may still be on their way
  look();
  EXPECT_TRUE(space.expired());
  EXPECT_EQ(path_at(self, self, 0x1000), "/runs");
}

TEST(CgroupNames, ForgetsOnlyThoseThatNobodyAsksFor) {
  CgroupNames names;
  for (uint64_t id = 1; id < 50'000; ++id) {
    names.add(id, "/job" + std::to_string(id));
    names.forget_unused();
    ASSERT_EQ(names.path_of(1), "/job1");
  }
  EXPECT_EQ(names.path_of(2), "unknown");
  EXPECT_EQ(names.path_of(49'000), "/job49000");
}

TEST_F(Machines, RefusesARecordThatIsCutShort) {
  const perf_event_header header{PERF_RECORD_MMAP2, 0, sizeof header};
  EXPECT_FALSE(machine.apply({bytes_of(header).data()}));
}

// Sorted input is what unbalances a search tree, and one this deep would overflow the stack.
TEST(AddressSpace, TakesManyMappingsAtFallingAddressesWithACopyOfEach) {
  AddressSpace space;
  std::vector<AddressSpace> copies;
  constexpr uint32_t kCount = 50'000;
  for (uint32_t index = kCount; index > 0; --index) {
    space.map({index * 0x1000ULL, index * 0x1000ULL + 0x800, index, nullptr}, index + 1);
    copies.push_back(space);
  }
  EXPECT_EQ(space.find(0x1000)->offset, 1U);
  EXPECT_EQ(copies[10].find((kCount - 10) * 0x1000ULL)->offset, kCount - 10);
  EXPECT_EQ(copies[10].find((kCount - 11) * 0x1000ULL), nullptr);
}

}  // namespace
}  // namespace sonde::replay
