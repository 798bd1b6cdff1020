#include "sonde/record/object_collector.h"

#include <unistd.h>

#include "records.h"
#include "sonde/symbols/elf_file.h"
#include "test_support.h"

namespace sonde::record {
namespace {

using testing::must;

class Collector : public ::testing::Test {
 protected:
  using Paths = std::vector<std::string>;
  static constexpr int32_t kNoSuchPid = 5'000'000;  // above the kernel's limit
  static constexpr uint64_t kPage = 4096;

  void tidy(int times) {
    for (int round = 0; round < 3 * times; ++round) collector_.end_round();
  }
  Paths finish() {
    Paths paths;
    const ObjectCollector::Collected collected = collector_.finish();
    EXPECT_TRUE(collected.cached.ok());
    for (const perfdata::BuildId& entry : collected.build_ids) paths.push_back(entry.path);
    return paths;
  }

  testing::TempDir folder_;
  ObjectCollector collector_{{test_event()},
                             {.cache_directory = folder_.path() + "/cache", .notes_between_tidyings = 0}};
};

TEST_F(Collector, KeepsASampledProgramThatIsDeletedAndNoOther) {
  const std::string program = must(read_file("/bin/true"));
  const std::string sampled = folder_.write("sampled", program);
  const std::string idle = folder_.write("idle", program);
  const std::string id = must(symbols::ElfFile::open(sampled))->build_id();
  collector_.observe(make_map(kNoSuchPid, kPage, kPage, sampled) + make_map(kNoSuchPid, 9 * kPage, kPage, idle));
  ::unlink(sampled.c_str());
  collector_.observe(make_sample({kNoSuchPid, kNoSuchPid}, kPage + 1));
  EXPECT_EQ(finish(), Paths{sampled});
  EXPECT_TRUE(must(read_file(fmt::format("{}/cache/{}/elf", folder_.path(), symbols::build_id_link(id)))) == program);
}

TEST_F(Collector, ASampleMayComeBeforeItsMapOrAfterItsExit) {
  collector_.observe(make_sample({kNoSuchPid, kNoSuchPid, 2}, kPage));
  collector_.observe(make_map(kNoSuchPid + 1, 5 * kPage, kPage, "/late-sample", 1, "id-2"));
  collector_.observe(make_task(PERF_RECORD_EXIT, kNoSuchPid + 1, kNoSuchPid + 1, 1, 3));
  tidy(1);
  collector_.observe(make_map(kNoSuchPid, kPage, kPage, "/late-map", 1, "id-1"));
  collector_.observe(make_sample({kNoSuchPid + 1, kNoSuchPid + 1, 2}, 5 * kPage));
  tidy(3);
  EXPECT_EQ(finish(), (Paths{"/late-map", "/late-sample"}));
}

TEST_F(Collector, AChildIsSampledLongAfterInWhatItsExitedParentMapped) {
  const int32_t child = ::getpid();
  collector_.observe(make_map(kNoSuchPid, kPage, kPage, "/daemon", 1, "id-1"));
  collector_.observe(make_task(PERF_RECORD_EXIT, kNoSuchPid, kNoSuchPid, 1, 3));
  collector_.observe(make_task(PERF_RECORD_FORK, child, child, kNoSuchPid, 2));
  tidy(50);
  collector_.observe(make_sample({child, child, 100}, kPage));
  EXPECT_EQ(finish(), Paths{"/daemon"});
}

TEST_F(Collector, AnExecVoidsTheMapsBeforeIt) {
  const int32_t pid = ::getpid();
  collector_.observe(make_map(pid, kPage, kPage, "/before", 1, "id-1") + make_comm(pid, "after", 2, true) +
                     make_map(pid, kPage, kPage, "/after", 3, "id-2"));
  tidy(2);
  collector_.observe(make_sample({pid, pid, 100}, kPage));
  EXPECT_EQ(finish(), Paths{"/after"});
}

TEST_F(Collector, MemoryAndDescriptorsStayLevelOverManyProcessesAndPrograms) {
  const std::string library = folder_.write("library", "never sampled");
  const size_t descriptors = must(list_directory("/proc/self/fd")).size();
  std::vector<size_t> footprints;
  for (int32_t number = 0; number < 4000; ++number) {
    const int32_t pid = kNoSuchPid + number;
    const uint64_t time = uint64_t{10} * number;
    const uint64_t base = uint64_t{number + 1U} << 20;
    std::string records = make_task(PERF_RECORD_FORK, pid, pid, ::getpid(), time + 1);
    records += make_comm(pid, "short", time + 2, true);
    records += make_map(pid, base, kPage, "/sampled", time + 3, "id-1");
    records += make_map(pid, base + kPage, kPage, fmt::format("/idle-{}", number), time + 3, "id-2");
    records += make_map(pid, base + 2 * kPage, kPage, library, time + 3);
    records += make_map(pid, base + 3 * kPage, kPage, "//anon", time + 3);
    records += make_sample({pid, pid, time + 4}, base);
    const bool exit_is_lost = number % 10 == 0;
    if (!exit_is_lost) records += make_task(PERF_RECORD_EXIT, pid, pid, 1, time + 5);
    collector_.observe(records);
    if (number % 20 != 19) continue;
    tidy(1);
    footprints.push_back(collector_.footprint());
  }
  EXPECT_EQ(footprints.back(), footprints[footprints.size() / 2]);
  tidy(40);
  EXPECT_EQ(collector_.footprint(), 0);
  EXPECT_EQ(must(list_directory("/proc/self/fd")).size(), descriptors);
  EXPECT_EQ(finish(), Paths{"/sampled"});
}

}  // namespace
}  // namespace sonde::record
