#include "sonde/script/script_text.h"

#include "made_recording.h"

namespace sonde::script {
namespace {

std::string text_of(testing::MadeRecording& made, ScriptStyle style, std::string_view fields = "+comm") {
  testing::must(style.fields.parse(fields));
  Output out;
  testing::must(print_samples(*made.open(), style, out));
  return out.buffer();
}

class ScriptText : public ::testing::Test {
 protected:
  ScriptText() {
    made.start(7, "a\tb");
    made.cpu = 2;
    made.sample_at(7, 7, {made.address("_ZN2ns4workEv") + 0x1f, 0x10}, 250);
    made.time += 5000;
    made.sample_at(7, 8, {0x20});
  }

  testing::MadeRecording made;
};

TEST_F(ScriptText, HasPerfsDefaultLines) {
  EXPECT_EQ(text_of(made, {}),
            "a\\tb     7 [002]     1.000003:        250 cpu-clock: \n"
            "\t          10001f ns::work+0x1f (/tmp/perf-7.map)\n"
            "\t              10 [unknown] ([unknown])\n\n"
            ":8     8 [002]     1.000009:          1 cpu-clock: \n"
            "\t              20 [unknown] ([unknown])\n\n");
}

TEST_F(ScriptText, PrintsChosenFieldsOnOneLine) {
  EXPECT_EQ(text_of(made, {.hide_stacks = true}, "pid,tid,ip,sym,misc"),
            "    7/7     U                10001f ns::work\n    7/8     U                    20 [unknown]\n");
  EXPECT_EQ(text_of(made, {.nanoseconds = true, .relative_time = true}, "time"),
            "    0.000000000: \n    0.000006000: \n");
  EXPECT_TRUE(text_of(made, {.show_tasks = true}, "tid").starts_with("    7 PERF_RECORD_COMM: a\\tb:7/7\n"));
}

TEST_F(ScriptText, CountsSamplesThatHaveNoName) {
  const auto recording = made.open();
  Output out;
  const Printed printed = testing::must(print_samples(*recording, {}, out));
  EXPECT_EQ(printed.samples, 2U);
  ASSERT_EQ(printed.unnamed_code.size(), 1U);
  EXPECT_EQ(printed.unnamed_code[0].leaf_samples, 1U);
}

TEST_F(ScriptText, IsTheSameOnAnyNumberOfThreads) {
  made.add_busy_machine(4);
  for (const ScriptStyle& style :
       {ScriptStyle{.show_maps = true}, ScriptStyle{.delta_time = true, .hide_stacks = true}}) {
    std::vector<std::string> texts;
    for (const unsigned count : {1, 2, 16}) {
      const testing::WithThreads threads(count);
      texts.push_back(text_of(made, style));
    }
    EXPECT_GT(std::count(texts[0].begin(), texts[0].end(), '\n'), 15'000);
    EXPECT_TRUE(texts[1] == texts[0] && texts[2] == texts[0]);
  }
}

}  // namespace
}  // namespace sonde::script
