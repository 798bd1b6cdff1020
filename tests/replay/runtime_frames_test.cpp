#include "sonde/replay/runtime_frames.h"

#include "made_recording.h"

namespace sonde::replay {
namespace {

using perfdata::StackEdit;
using Action = StackEdit::Action;
using Names = std::vector<std::string>;

struct EditedStacks : ::testing::Test, Consumer {
  EditedStacks() {
    made.metadata.version = "sonde";
    made.start(1, "app");
    perfdata::append_runtime_function(made.records, made.layout, {5, true, "handle", "/srv/app.py"}, 1);
    perfdata::append_runtime_function(made.records, made.layout, {6, false, "App.run", "App.java"}, 1);
  }

  void add_sample(const std::vector<StackEdit>& edits) {
    const size_t start = made.records.size();
    made.sample(1, {"main", "generated", "loop", "helper"});
    ASSERT_TRUE(perfdata::add_stack_edits(made.records, start, edits));
  }
  void on_sample(const Sample& sample) override {
    const Frames& frames = replay->frames();
    for (const FrameId frame : replay->stack(sample).frames) {
      const Function& function = frames.function_of(frame);
      const std::string line = function.object->is_source() ? fmt::format(":{}", frames.location(frame).line) : "";
      names.push_back((function.kind == FrameKind::kInterpreter ? "~" : "") + function.name + line);
    }
    EXPECT_EQ(frames[replay->leaf(sample)].function, frames[replay->stack(sample).frames.front()].function);
  }
  Names read(RuntimeFrames shown) {
    const std::unique_ptr<Recording> recording = made.open({.runtime_frames = shown});
    replay = &recording->replay();
    testing::must(recording->play(*this));
    return std::exchange(names, {});
  }

  testing::MadeRecording made;
  Replay* replay = nullptr;
  Names names;
};

TEST_F(EditedStacks, AreShownAsAsked) {
  add_sample({{0, Action::kMark, false, 0, 1},
              {1, Action::kInsert, false, 5, 12},
              {1, Action::kMark, false, 0, 1},
              {2, Action::kReplace, false, 6, 34}});
  EXPECT_EQ(read(RuntimeFrames::kAll), (Names{"helper", "handle:12", "loop", "App.run:34", "main"}));
  EXPECT_EQ(read(RuntimeFrames::kWithoutInterpreter), (Names{"handle:12", "App.run:34", "main"}));
  EXPECT_EQ(read(RuntimeFrames::kInterpreterMarked), (Names{"~helper", "handle:12", "~loop", "App.run:34", "main"}));
  EXPECT_EQ(read(RuntimeFrames::kNone), (Names{"helper", "loop", "generated", "main"}));
}

TEST_F(EditedStacks, KeepTheirNativeFramesWhereEditsMakeNoSense) {
  add_sample(
      {{2, Action::kReplace, false, 99, 1}, {1, Action::kMark, false, 0, 0}, {900, Action::kInsert, false, 5, 1}});
  EXPECT_EQ(read(RuntimeFrames::kAll), (Names{"helper", "loop", "generated", "main", "handle:1"}));
}

TEST_F(EditedStacks, AStandInNamesOnlyAFrameThatHasNoName) {
  const size_t start = made.records.size();
  made.sample_at(1, 1, {made.address("listed"), testing::MadeRecording::kCode + testing::MadeRecording::kCodeSize - 1});
  const StackEdit edits[] = {{0, Action::kStandIn, false, 6}, {1, Action::kStandIn, false, 6}};
  ASSERT_TRUE(perfdata::add_stack_edits(made.records, start, edits));
  EXPECT_EQ(read(RuntimeFrames::kAll), (Names{"listed", "App.run:0"}));
}

TEST_F(EditedStacks, HoldOnlyInSondesOwnFiles) {
  made.metadata.version = "6.1";
  add_sample({{0, Action::kReplace, false, 6, 34}});
  EXPECT_EQ(read(RuntimeFrames::kAll), (Names{"helper", "loop", "generated", "main"}));
}

}  // namespace
}  // namespace sonde::replay
