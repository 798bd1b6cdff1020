#include "sonde/profile/profile.h"

#include "jitdump.h"
#include "made_recording.h"
#include "sonde/base/text.h"
#include "sonde/profile/counting.h"
#include "sonde/profile/live.h"

namespace sonde::profile {
namespace {

using testing::MadeRecording;
using testing::must;
using Weights = std::map<std::string, uint64_t>;

Profile counted(MadeRecording& made, const ProfileOptions& options = {}) {
  return must(count_samples(*made.open(), options, "made"));
}

// By "event comm root;...;leaf".
Weights weights_of(const Profile& profile) {
  Weights weights;
  for (const Bucket& bucket : profile.buckets()) {
    std::vector<std::string> names;
    for (const replay::FrameId frame : profile.stacks().root_first(bucket.stack))
      names.push_back(profile.frames().function_of(frame).name);
    const Context& context = profile.context_of(bucket);
    weights[profile.events()[context.event].name + ' ' + profile.text(context.comm) + ' ' + join(names, ";")] +=
        bucket.period;
  }
  return weights;
}

// Every id and figure, in order.
std::string dump(const Profile& profile) {
  std::string text;
  for (replay::FrameId id = 0; id < profile.frames().size(); ++id)
    text += fmt::format("{} {}\n", profile.frames().function_of(id).name, profile.frames()[id].offset);
  for (StackId id = 1; id < profile.stacks().size(); ++id)
    text += fmt::format("{} {}\n", profile.stacks().parent(id), profile.stacks().frame(id));
  for (const Context& context : profile.contexts())
    text += fmt::format("{} {} {}\n", context.tid, context.cpu, context.comm);
  for (const Bucket& b : profile.buckets()) text += fmt::format("{} {} {} {}\n", b.context, b.leaf, b.stack, b.period);
  for (const Moment& moment : profile.moments()) text += fmt::format("{} {}\n", moment.time, moment.bucket);
  for (const Notice& notice : profile.notices()) text += notice.message;
  return text;
}

TEST(Counting, AgreesWithOneSampleAtATime) {
  struct SlowCount : replay::Consumer {
    void on_sample(const replay::Sample& sample) override {
      std::vector<std::string> names;
      for (const replay::FrameId frame : replay->stack(sample).frames)
        names.insert(names.begin(), replay->frames().function_of(frame).name);
      weights[fmt::format("cpu-clock {} {}", sample.thread->name, join(names, ";"))] += sample.period;
    }
    replay::Replay* replay = nullptr;
    Weights weights;
  } slow;
  MadeRecording made;
  made.add_busy_machine(1);
  const auto recording = made.open();
  slow.replay = &recording->replay();
  must(recording->play(slow, false));
  const testing::WithThreads threads(3);
  EXPECT_TRUE(weights_of(counted(made)) == slow.weights);
  EXPECT_TRUE(weights_of(counted(made, {.leaf_addresses = true, .stack_addresses = true})) == slow.weights);
}

TEST(Counting, GivesTheSameIdsOnAnyNumberOfThreads) {
  MadeRecording made;
  made.add_busy_machine(2);
  made.metadata.compression = perfdata::Compression{};  // its records live only as long as their batches
  for (const ProfileOptions& options : {ProfileOptions{.stacks = false}, {.cpus = true, .timeline = true}}) {
    std::vector<std::string> dumps;
    for (const unsigned count : {1, 16}) {
      const testing::WithThreads threads(count);
      dumps.push_back(dump(counted(made, options)));
    }
    EXPECT_TRUE(dumps[0] == dumps[1]);
  }
}

// The samples before it are still in the workers' hands when its record's turn comes.
TEST(Counting, UsesAJitdumpFromTheMomentItIsAnnounced) {
  MadeRecording made;
  made.start(1, "app");
  const uint64_t code = made.address("from the map");
  for (int count = 0; count < 10'000; ++count) made.sample_at(1, 1, {code});
  made.map(1, 0x1000, 0x1000, "/jit-1.dump");
  made.sample_at(1, 1, {code});
  const symbols::SearchOptions search = made.search();
  must(write_file(search.symfs + "/jit-1.dump",
                  testing::jitdump_header() + testing::code_load({code, 16, 0, "from the dump"})));
  for (const unsigned count : {1, 16}) {
    const testing::WithThreads threads(count);
    EXPECT_EQ(weights_of(counted(made)),
              (Weights{{"cpu-clock app from the map", 10'000}, {"cpu-clock app from the dump", 1}}));
  }
}

TEST(Counting, KeepsAddressesOnlyWhereAsked) {
  MadeRecording made;
  made.start(1, "app");
  for (const uint64_t step : {0, 1, 2})
    made.sample_at(1, 1, {made.address("work") + step, made.address("main") + step});
  EXPECT_EQ(counted(made).buckets().size(), 1U);
  const Profile leaves = counted(made, {.leaf_addresses = true});
  EXPECT_EQ(leaves.buckets().size(), 3U);
  EXPECT_EQ(leaves.stacks().size(), 3U);
  EXPECT_EQ(counted(made, {.leaf_addresses = true, .stack_addresses = true}).stacks().size(), 7U);
}

TEST(Counting, CountsASampleOnceForEachObjectThatLacksNames) {
  MadeRecording made;
  made.start(1, "app");
  made.map(1, 0x1000, 0x1000, "/gone");
  made.sample_at(1, 1, {0x1001, made.address("main"), 0x1002, 0x1003});
  made.sample_at(1, 1, {made.address("main"), 0x1002, 0x5});
  made.sample(1, {"main"});
  const Profile profile = counted(made);
  const std::vector<replay::UnnamedCode> unnamed = unnamed_code(profile);
  ASSERT_EQ(unnamed.size(), 2U);
  EXPECT_EQ(std::tuple(unnamed[0].object->path(), unnamed[0].leaf_samples, unnamed[0].stack_samples),
            std::tuple("/gone", 1, 2));
  EXPECT_EQ(std::tuple(unnamed[1].object->path(), unnamed[1].leaf_samples, unnamed[1].stack_samples),
            std::tuple("[unknown]", 0, 1));
}

Profile one_sample(const std::string& event, const std::string& leaf, uint64_t period, bool timeline = true) {
  MadeRecording made(event);
  made.start(1, "app");
  made.sample(1, {"main", leaf}, period);
  return counted(made, {.timeline = timeline});
}

TEST(Profile, MergesRecordingsThatHaveGone) {
  Profile all;
  all.merge(one_sample("cycles", "a", 1));
  all.merge(one_sample("faults", "b", 2));
  all.merge(one_sample("cycles:ppp", "a", 4));
  EXPECT_EQ(weights_of(all), (Weights{{"cycles app main;a", 5}, {"faults app main;b", 2}}));
  EXPECT_EQ(all.totals(), (std::vector<Totals>{{5, 2}, {2, 1}}));
  ASSERT_EQ(all.moments().size(), 3U);
  EXPECT_EQ(all.context_of(all.buckets()[all.moments()[2].bucket]).source, 2U);
  EXPECT_EQ(all.title(), "made, made, made");

  all.keep_only(must(all.find_events({"faults"})));
  EXPECT_EQ(weights_of(all), (Weights{{"faults app main;b", 2}}));
  ASSERT_EQ(all.moments().size(), 1U);
  EXPECT_EQ(all.moments()[0].bucket, 0U);
  EXPECT_TRUE(testing::contains(testing::failure(all.find_event("cycles")), "choose from: faults"));

  all.merge(one_sample("faults", "b", 1, false));
  EXPECT_TRUE(all.moments().empty());
}

TEST(Profile, StandsLoneLeavesAsStacks) {
  MadeRecording made;
  made.start(1, "app");
  made.sample(1, {"main", "work"});
  Profile profile = counted(made, {.stacks = false});
  profile.stack_lone_leaves();
  EXPECT_EQ(weights_of(profile), (Weights{{"cpu-clock app work", 1}}));
}

TEST(DecayingProfile, FadesDropsAndNamesCodeThatIsCompiledLater) {
  MadeRecording made;
  made.start(1, "app");
  made.sample(1, {"main"}, 8000);
  replay::Replay replay(made.metadata, {.search = made.search(), .live = true});
  DecayingProfile live(replay, {});
  const auto feed = [&] {
    made.end_round();
    made.end_round();
    const auto records = std::make_shared<const std::string>(std::move(made.records));
    made.records.clear();
    replay.push({*records, records});
    live.catch_up();
  };
  feed();
  EXPECT_EQ(live.update(true), (std::vector<Totals>{{8000, 1}}));

  made.sample(1, {"main", "later"}, 5);
  made.sample(1, {"main"}, 1);
  made.search();  // the map grows
  feed();
  live.update(true);
  EXPECT_EQ(weights_of(live.shown()), (Weights{{"cpu-clock app main", 7001}, {"cpu-clock app main;later", 5}}));
  EXPECT_EQ(live.shown().buckets().size(), 2U);

  made.sample(1, {"main"}, 100);
  feed();
  live.skip_interval();
  EXPECT_EQ(live.shown().totals()[0].period, 7006U);
  live.update(false);
  EXPECT_TRUE(live.shown().buckets().empty());
}

}  // namespace
}  // namespace sonde::profile
