// From records to named stacks: the sequencer, the batch reader and the frames together.
#include "made_recording.h"
#include "sonde/base/text.h"
#include "sonde/replay/shortcomings.h"

namespace sonde::replay {
namespace {

using perfdata::StackEnd;
using testing::MadeRecording;
using testing::must;
using Lines = std::vector<std::string>;

// Each sample as "comm event period leaf<caller<root".
struct Describer : Consumer {
  explicit Describer(Replay& replay) : replay(replay) {}

  void on_sample(const Sample& sample) override {
    Lines names;
    for (const FrameId frame : replay.stack(sample).frames) names.push_back(replay.frames().function_of(frame).name);
    lines.push_back(fmt::format("{} {} {} {}", sample.thread->name, sample.event, sample.period, join(names, "<")));
  }

  Replay& replay;
  Lines lines;
};

Lines play(Recording& recording) {
  Describer describer(recording.replay());
  must(recording.play(describer, false));
  return describer.lines;
}

uint64_t stacks_ending(Recording& recording, StackEnd end) {
  return recording.replay().losses().stack_ends[static_cast<size_t>(end)];
}

TEST(BatchReader, SeesEachThreadAsItWasThoughTheBatchEndsLater) {
  MadeRecording made;
  made.start(1, "old");
  made.sample(1, {"main", "work"});
  made.rename(1, 1, "new");
  made.sample(1, {"main", "work"});
  made.map(1, made.address("work"), MadeRecording::kFunctionSize, "/missing", "a linker's build id.");
  made.sample(1, {"main", "work"});
  EXPECT_EQ(play(*made.open()), (Lines{"old 0 1 work<main", "new 0 1 work<main", "new 0 1 0x4<main"}));
}

TEST(BatchReader, NamesAFileWithoutABuildIdFromTheJitsMap) {
  MadeRecording made;
  made.start(1, "app");
  made.map(1, made.address("work"), MadeRecording::kFunctionSize, "/codecache");
  made.sample(1, {"main", "work"});
  EXPECT_EQ(play(*made.open()), Lines{"app 0 1 work<main"});
}

TEST(BatchReader, WeighsCutStacksAndKeepsRareOnesMinor) {
  const auto notice_with_period = [](uint64_t period) {
    MadeRecording made;
    made.start(1, "app");
    made.sample(1, {"main"}, 996);
    made.sample(1, {"work"}, period);
    const auto recording = made.open();
    play(*recording);
    return shortcomings(*recording).at(0);
  };
  const Notice heavy = notice_with_period(2988);
  EXPECT_TRUE(heavy.message.starts_with("75.00% of stacks by weight (1 of 2)") && heavy.is_warning) << heavy.message;
  const Notice rare = notice_with_period(4);
  EXPECT_TRUE(rare.message.starts_with("0.40% of stacks") && rare.is_minor && !rare.is_warning) << rare.message;
  EXPECT_FALSE(notice_with_period(6).is_minor);
}

TEST(CutStacks, TheShareIsOfOneEventAndTheCountOfAll) {
  const perfdata::Metadata metadata{.events = {{.name = "cycles"}, {.name = "faults"}}};
  Losses losses;
  for (const uint32_t event : {0, 0, 0, 1}) losses.add_stack(event, perfdata::StackEnd::kRoot, 1);
  for (const uint32_t event : {0, 1}) losses.add_stack(event, perfdata::StackEnd::kFramePointer, 1);
  const std::string message = loss_notices(losses, 6, metadata).at(0).message;
  EXPECT_TRUE(message.starts_with("50.00% of stacks by faults (2 of 6 in all events)")) << message;
}

TEST(BatchReader, GoesByTimeAndNotByPlaceInTheFile) {
  MadeRecording made;
  made.time += 1'000'000;
  made.sample(1, {"main"});
  made.time -= 1'000'000;
  made.start(1, "early");
  EXPECT_EQ(play(*made.open()), Lines{"early 0 1 main"});
}

TEST(BatchReader, TellsWholeStacksFromCutOnes) {
  MadeRecording made;
  made.start(1, "app");
  made.sample(1, {"main", "work"});
  made.sample_at(1, 1, {made.address("work"), made.address("_Z12start_threadPv") + 1, 0x1, 0x2});
  made.sample(1, {"lost", "work"});
  made.sample(1, Lines(PERF_MAX_STACK_DEPTH, "deep"));
  const auto recording = made.open({.max_stack = 1});
  EXPECT_EQ(play(*recording), (Lines{"app 0 1 work", "app 0 1 work", "app 0 1 work", "app 0 1 deep"}));
  EXPECT_EQ(stacks_ending(*recording, StackEnd::kRoot), 2U);
  EXPECT_EQ(stacks_ending(*recording, StackEnd::kFramePointer), 1U);
  EXPECT_EQ(stacks_ending(*recording, StackEnd::kDepthLimit), 1U);
}

TEST(BatchReader, AppliesEachKindOfFilter) {
  MadeRecording made;
  made.start(1, "one");
  made.start(2, "two");
  made.sample(1, {"a"});
  made.cpu = 3;
  made.sample(2, {"_ZN2ns1bEv"});
  made.sample(1, {"c"});
  EXPECT_EQ(play(*made.open({.filter = {.comms = {"two"}}})), Lines{"two 0 1 ns::b"});
  EXPECT_EQ(play(*made.open({.filter = {.symbols = {"ns::b"}}})), Lines{"two 0 1 ns::b"});
  EXPECT_EQ(play(*made.open({.filter = {.pids = {1}, .cpus = {3}}})), Lines{"one 0 1 c"});
  EXPECT_EQ(play(*made.open({.filter = {.pids = {1}, .cpus = {3}}, .filter_moments_only = true})).size(), 2U);
}

TEST(BatchReader, PutsAWaitReasonOnTopOfOffCpuStacks) {
  MadeRecording made{std::string(kOffCpuEvent)};
  made.metadata.version = "sonde";
  made.start(1, "app");
  made.sample(1, {"main", "wait"});
  const size_t second = made.records.size();
  made.sample(1, {"main"});
  perfdata::set_misc(&made.records[second], PERF_RECORD_MISC_USER | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
  EXPECT_EQ(play(*made.open()), (Lines{"app 0 1 [sleeping]<wait<main", "app 0 1 [waiting for a CPU]<main"}));
  EXPECT_EQ(play(*made.open({.wait_reasons = false}))[0], "app 0 1 wait<main");
}

TEST(BatchReader, WeighsAGroupsMembersByHowFarTheyHaveMoved) {
  MadeRecording made;
  perf_event_attr attr = MadeRecording::attr();
  attr.sample_type |= PERF_SAMPLE_READ | PERF_SAMPLE_IDENTIFIER;
  attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID;
  made.metadata.events = {{attr, "leader", {1}}, {attr, "member", {2}}};
  made.layout = perfdata::SampleLayout(attr);
  for (const auto& [leader, member] : {std::pair(10, 5), std::pair(30, 5), std::pair(30, 5), std::pair(31, 9)}) {
    const std::vector<uint64_t> values = {2, uint64_t(leader), 1, uint64_t(member), 2};
    made.layout.append_sample(made.records, {.pid = 1, .tid = 1, .id = 1, .read = perfdata::Words::of(values)});
  }
  EXPECT_EQ(play(*made.open()), (Lines{":1 0 10 ", ":1 1 5 ", ":1 0 20 ", ":1 0 1 ", ":1 1 4 "}));
}

TEST(Shortcomings, CallLossesSamplesOnlyWhereTheKernelToldThemApart) {
  MadeRecording made;
  made.start(1, "app");
  made.sample(1, {"main"});
  perfdata::append_loss(made.records, made.layout, perfdata::LossKind::kKernel, 10, {});
  const auto untold = made.open();
  play(*untold);
  EXPECT_TRUE(shortcomings(*untold).at(0).message.starts_with("10 records were lost"));

  perfdata::append_loss(made.records, made.layout, perfdata::LossKind::kNotSamples, 7, {});
  perfdata::append_loss(made.records, made.layout, perfdata::LossKind::kSkipped, 2, {});
  const auto told = made.open();
  play(*told);
  const std::vector<Notice> notices = shortcomings(*told);
  EXPECT_TRUE(notices.at(0).message.starts_with("3 samples were lost"));
  EXPECT_TRUE(notices.at(1).message.starts_with("7 map and task records were lost"));
  EXPECT_TRUE(notices.at(2).message.starts_with("the kernel skipped 2 samples"));
}

TEST(Shortcomings, CountMalformedLostAndShedRecordsApart) {
  MadeRecording made;
  made.start(1, "app");
  made.sample(1, {"main"});
  append_bytes(made.records, perf_event_header{PERF_RECORD_SAMPLE, 0, sizeof(perf_event_header)});
  perfdata::append_loss(made.records, made.layout, perfdata::LossKind::kKernel, 1, {});
  perfdata::append_loss(made.records, made.layout, perfdata::LossKind::kNotSamples, 0, {});
  perfdata::append_loss(made.records, made.layout, perfdata::LossKind::kShedStackCopies, 2, {});
  perfdata::append_loss(made.records, made.layout, perfdata::LossKind::kShedSamples, 4, {});
  perfdata::append_loss(made.records, made.layout, perfdata::LossKind::kShedTaskRecords, 8, {});
  const auto recording = made.open();
  EXPECT_EQ(play(*recording).size(), 1U);
  const std::vector<Notice> notices = shortcomings(*recording);
  ASSERT_EQ(notices.size(), 4U);
  EXPECT_TRUE(notices[0].message.starts_with("5 samples were lost")) << notices[0].message;
  EXPECT_TRUE(testing::contains(notices[1].message, "stack copies of 2 samples"));
  EXPECT_TRUE(testing::contains(notices[2].message, "dropped 8 map and task records"));
  EXPECT_TRUE(notices[3].message.starts_with("skipped 1 malformed"));
}

TEST(Frames, HaveAKindAndOutliveTheirRecording) {
  Frames kept;
  {
    MadeRecording made;
    made.start(1, "app");
    made.sample_at(1, 1, {made.address("compiled"), 0x10});
    const auto recording = made.open();
    play(*recording);
    const Frames& frames = recording->replay().frames();
    for (const FrameId frame : {0, 1, 0}) EXPECT_EQ(kept.intern_from(frames, frame), frame);
  }
  EXPECT_EQ(kept.function_of(0).symbol->name, "compiled");
  EXPECT_EQ(kept.kind(0), FrameKind::kJit);
  EXPECT_EQ(kept[1].object->name(), "[unknown]");
  EXPECT_EQ(kept.kind(1), FrameKind::kNative);
  EXPECT_FALSE(kept.function_of(1).resolved());
  const FrameId named = kept.intern_name("compiled", FrameKind::kInterpreted);
  EXPECT_EQ(kept.kind(named), FrameKind::kInterpreted);
  EXPECT_EQ(kept.intern_name("compiled", FrameKind::kInterpreted), named);
  EXPECT_EQ(kept.size(), 3U);
}

}  // namespace
}  // namespace sonde::replay
