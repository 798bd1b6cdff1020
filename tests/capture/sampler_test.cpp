#include "sonde/capture/sampler.h"

#include <unistd.h>

#include <set>

#include "fake_kernel.h"

namespace sonde::capture {
namespace {

using testing::FakeKernel;
using testing::must;

struct OriginSink : RecordSink {
  explicit OriginSink(const Sampler& sampler) : layout(sampler.layout()) {}
  Status write(std::string_view records) override {
    perfdata::for_each_record(records, [&](perfdata::Record record) {
      if (record.type() == PERF_RECORD_LOST)
        lost += perfdata::lost_count(record);
      else
        ids.push_back(layout.origin(record).id);
    });
    return {};
  }
  Status end_round() override { return {}; }

  perfdata::SampleLayout layout;
  std::vector<uint64_t> ids;
  uint64_t lost = 0;
};

std::vector<Event> clock_and_faults() {
  return {software_event("cpu-clock", PERF_COUNT_SW_CPU_CLOCK), software_event("faults", PERF_COUNT_SW_PAGE_FAULTS)};
}

void emit_sample(const FakeKernel::Event& event) {
  std::string record;
  perfdata::SampleLayout(event.attr).append_sample(record, {.id = event.id});
  FakeKernel::emit(event, record);
}

size_t open_descriptors() { return must(list_directory("/proc/self/fd")).size(); }

// The kernel may otherwise give it the counters of a thread that it was making, which have missed being enabled.
TEST(Sampler, GivesAThreadThatItAttachesToACounterThatIsNotInheritedBeforeAnyOther) {
  FakeKernel attached(1), started(1);
  const Sampler one = must(Sampler::open(clock_and_faults(), {.pids = {::getpid()}}, {}, attached.kernel()));
  const auto first = std::ranges::find(attached.events, ::getpid(), [](const auto& event) { return event.place.task; });
  ASSERT_NE(first, attached.events.end());
  EXPECT_FALSE(first->attr.inherit);
  EXPECT_TRUE(std::next(first)->attr.inherit);

  const Sampler other = must(Sampler::open(clock_and_faults(), {.child = ::getpid()}, {}, started.kernel()));
  for (const FakeKernel::Event& event : started.events)
    EXPECT_TRUE(event.attr.inherit || event.place.task != ::getpid());
}

TEST(Sampler, ResumesOnACpuThatComesBackUnderIdsThatTheRecordingLists) {
  FakeKernel fake(2);
  Sampler sampler = must(Sampler::open(clock_and_faults(), {}, {}, fake.kernel()));
  must(sampler.start_tracking());
  must(sampler.enable());
  const std::vector<uint64_t> listed = sampler.ids(1);
  const size_t descriptors = open_descriptors();
  OriginSink sink(sampler);
  for (int absence = 0; absence < 3; ++absence) {
    fake.set_online(1, false);
    EXPECT_TRUE(must(sampler.follow_hotplug()).empty());
    fake.set_online(1, true);
    ASSERT_EQ(fake.running(1, PERF_COUNT_SW_PAGE_FAULTS), nullptr);
    EXPECT_EQ(must(sampler.follow_hotplug()), std::vector<int>{1});
    emit_sample(*fake.running(1, PERF_COUNT_SW_PAGE_FAULTS));
    must(sampler.drain(sink));
  }
  EXPECT_EQ(sink.ids, std::vector<uint64_t>(3, listed.front()));
  EXPECT_EQ(sampler.ids(1), listed);
  EXPECT_EQ(open_descriptors(), descriptors);
}

TEST(Sampler, EnablesATargetThatMissesTheFirstRequest) {
  FakeKernel fake(1);
  Kernel kernel = fake.kernel();
  std::set<int> asked;
  kernel.control_event = [&asked, control = kernel.control_event](int fd, unsigned long request, uintptr_t argument) {
    const bool is_missed = request == PERF_EVENT_IOC_ENABLE && asked.insert(fd).second;
    return is_missed || control(fd, request, argument);
  };
  Target target;
  target.pids = {::getpid()};
  Sampler sampler = must(Sampler::open(clock_and_faults(), target, {}, kernel));
  must(sampler.enable());
  EXPECT_NE(fake.running(0, PERF_COUNT_SW_PAGE_FAULTS), nullptr);
}

TEST(Sampler, WaitsForACpuThatIsOnItsWayUpOrDown) {
  FakeKernel fake(2);
  Sampler sampler = must(Sampler::open(clock_and_faults(), {}, {}, fake.kernel()));
  must(sampler.enable());
  fake.set_online(1, false);
  fake.begin_bringing_up(1);
  EXPECT_TRUE(must(sampler.follow_hotplug()).empty());
  fake.set_online(1, true);
  EXPECT_EQ(must(sampler.follow_hotplug()), std::vector<int>{1});
  EXPECT_NE(fake.running(1, PERF_COUNT_SW_PAGE_FAULTS), nullptr);

  fake.set_online(1, false);
  fake.set_online(1, true);
  fake.refusal = [](const perf_event_attr&) { return ENODEV; };
  EXPECT_TRUE(must(sampler.follow_hotplug()).empty());
}

TEST(Sampler, CountsALossThatTheKernelHadNoRoomToReportOnce) {
  FakeKernel fake(1);
  fake.reading = [](const FakeKernel::Event& event) {
    return std::vector<uint64_t>{0, event.id, event.attr.config == PERF_COUNT_SW_PAGE_FAULTS ? 30U : 0U};
  };
  Sampler sampler = must(Sampler::open(clock_and_faults(), {}, {}, fake.kernel()));
  must(sampler.enable());
  std::string reported;
  perfdata::append_loss(reported, sampler.layout(), perfdata::LossKind::kKernel, 20, {});
  FakeKernel::emit(*fake.running(0, PERF_COUNT_SW_PAGE_FAULTS), reported);
  OriginSink sink(sampler);
  must(sampler.stop(sink));
  EXPECT_EQ(sink.lost, 30);
  EXPECT_EQ(sampler.losses().records, 30);
}

TEST(Sampler, ALostStackIsNoLostSample) {
  FakeKernel fake(1);
  fake.reading = [](const FakeKernel::Event& event) {
    const uint64_t samples = event.attr.config == PERF_COUNT_SW_PAGE_FAULTS ? 12 : 0;
    return std::vector<uint64_t>{0, event.id, event.attr.config == PERF_COUNT_SW_BPF_OUTPUT ? 15 : samples};
  };
  std::vector<Event> events = clock_and_faults();
  events.push_back(software_event("stacks", PERF_COUNT_SW_BPF_OUTPUT));
  events.back().carries_stacks = true;
  Sampler sampler = must(Sampler::open(events, {}, {}, fake.kernel()));
  must(sampler.enable());
  std::string reported;
  for (const uint64_t count : {10, 14})
    perfdata::append_loss(reported, sampler.layout(), perfdata::LossKind::kKernel, count, {});
  FakeKernel::emit(*fake.running(0, PERF_COUNT_SW_PAGE_FAULTS), reported);
  OriginSink sink(sampler);
  must(sampler.stop(sink));
  EXPECT_EQ(sink.lost, 12);
  EXPECT_EQ(sampler.losses().records, 12);
}

TEST(Sampler, TellsLostSamplesFromOtherLostRecords) {
  FakeKernel fake(1);
  fake.reading = [](const FakeKernel::Event& event) {
    const uint64_t tracked = event.attr.config == PERF_COUNT_SW_DUMMY ? 8 : 0;
    return std::vector<uint64_t>{0, event.id, event.attr.config == PERF_COUNT_SW_PAGE_FAULTS ? 12 : tracked};
  };
  Sampler sampler = must(Sampler::open(clock_and_faults(), {}, {}, fake.kernel()));
  must(sampler.enable());
  std::string reported;
  perfdata::append_loss(reported, sampler.layout(), perfdata::LossKind::kKernel, 20, {});
  FakeKernel::emit(*fake.running(0, PERF_COUNT_SW_PAGE_FAULTS), reported);
  OriginSink sink(sampler);
  must(sampler.stop(sink));
  EXPECT_EQ(sampler.losses().records, 20);
  EXPECT_EQ(sampler.losses().not_samples, 8);
}

TEST(Sampler, BlamesNoRingThatAlwaysHadRoom) {
  FakeKernel fake(1);
  fake.reading = [](const FakeKernel::Event& event) {
    return std::vector<uint64_t>{0, event.id, event.attr.config == PERF_COUNT_SW_CPU_CLOCK ? 3U : 0U};
  };
  Sampler sampler = must(Sampler::open(clock_and_faults(), {}, {}, fake.kernel()));
  must(sampler.enable());
  emit_sample(*fake.running(0, PERF_COUNT_SW_CPU_CLOCK));
  OriginSink sink(sampler);
  must(sampler.stop(sink));
  EXPECT_EQ(sampler.losses().records, 0);
  EXPECT_EQ(sampler.losses().skipped, 3);
}

TEST(Sampler, GivesUpWhatAnOldKernelLacksAndNoMore) {
  FakeKernel fake(1);
  fake.refusal = [](const perf_event_attr& attr) {
    return (attr.read_format & PERF_FORMAT_LOST) || attr.build_id ? EINVAL : 0;
  };
  const Sampler sampler = must(Sampler::open(clock_and_faults(), {}, {}, fake.kernel()));
  const perf_event_attr& tracker = sampler.events().back().attr;
  EXPECT_FALSE(tracker.build_id);
  EXPECT_TRUE(tracker.mmap2 && tracker.ksymbol);
}

}  // namespace
}  // namespace sonde::capture
