#include "sonde/import/script_line.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <string>

namespace sonde::importers {
namespace {

// "comm|pid|tid|cpu|time|period|event|payload|frame"
std::string columns(std::string_view text, bool has_ids = true) {
  const SampleLine line = parse_sample_line(text, has_ids);
  const auto number = [](const auto& value) { return value ? std::to_string(*value) : ""; };
  return fmt::format("{}|{}|{}|{}|{}|{}|{}|{}|{}", line.comm, number(line.pid), number(line.tid), number(line.cpu),
                     number(line.time), number(line.period), line.event, line.payload, line.frame);
}

// "address|name|object", and "|inlined".
std::string frame(std::string_view text) {
  const FrameLine line = parse_frame_line(text).value_or(FrameLine{.name = "no frame"});
  return fmt::format("{:x}|{}|{}{}", line.address, line.name, line.object, line.inlined ? "|inlined" : "");
}

TEST(SampleLine, IsReadOutwardsFromItsTime) {
  EXPECT_EQ(columns("[IO pool 2] 4101 [001] 100.000100:       1000 cpu-clock:"),
            "[IO pool 2]||4101|1|100000100000|1000|cpu-clock||");
  EXPECT_EQ(columns("a: b 12    41/42    [003] U         1.000000002:          7 cycles:ppp:"),
            "a: b 12|41|42|3|1000000002|7|cycles:ppp||");
  EXPECT_EQ(columns(":-1    -1 [000] 2024-05-06 07:08:09.123456     1.500000: cycles:"),
            ":-1||-1|0|1500000000||cycles||");
  EXPECT_EQ(columns("app\t41/42 [000] 1.5: 250 cpu-cycles:"), "app|41|42|0|1500000000|250|cpu-cycles||");
  EXPECT_EQ(columns("   42     1.500000:              1234 f"), "||42||1500000000||||1234 f");
}

TEST(SampleLine, WithoutATimeTellsNumbersApartByTheirWidths) {
  EXPECT_EQ(columns("java  3244 cpu-clock:"), "java||3244||||cpu-clock||");
  EXPECT_EQ(columns("java       3244 cpu-clock:"), "java|||||3244|cpu-clock||");
  EXPECT_EQ(columns("pool 2  9567    1001001"), "pool 2||9567|||1001001|||");
  EXPECT_EQ(columns("              dd      564abff811ae work"), "dd||||||||564abff811ae work");
  EXPECT_EQ(columns("pool 2 cycles:", false), "pool 2||||||cycles||");
  EXPECT_EQ(parse_sample_line("pool 2 cycles:", true).id_evidence, IdEvidence::kDoubtful);
  EXPECT_EQ(parse_sample_line("pool     2 cycles:", true).id_evidence, IdEvidence::kSure);
}

TEST(SampleLine, FindsTheSampledAddressAmongOtherColumns) {
  EXPECT_EQ(columns("a 1 1.0: 1 faults:      7f0000001000 [unknown] (//anon)             11ae f (/a)"),
            "a||1||1000000000|1|faults|7f0000001000 [unknown] (//anon)|11ae f (/a)");
  EXPECT_EQ(columns("a 1 1.0: kmem:kfree: ptr ffff888000001000 size=8"),
            "a||1||1000000000||kmem:kfree|ptr ffff888000001000 size=8|");
  EXPECT_EQ(columns("a 1 1.0: irq:entry: irq=5 ffffffff81000010 handle ([kernel.kallsyms])"),
            "a||1||1000000000||irq:entry|irq=5|ffffffff81000010 handle ([kernel.kallsyms])");
}

TEST(FrameLine, SplitsNamesFromObjects) {
  EXPECT_EQ(frame("\t 11ae work+0xe (/opt/app)"), "11ae|work|/opt/app");
  EXPECT_EQ(frame("10 f(int (*)(char)) const+0x1 (/my (old) app (deleted))"),
            "10|f(int (*)(char)) const|/my (old) app (deleted)");
  EXPECT_EQ(frame("10 Scene.draw ([code cache])"), "10|Scene.draw|[code cache]");
  EXPECT_EQ(frame("10 std::function<void (int)>::operator()(int)"), "10|std::function<void (int)>::operator()(int)|");
  EXPECT_EQ(frame("10 [unknown] ([unknown])"), "10||");
  EXPECT_EQ(frame("10 (/opt/app+0x10)"), "10||/opt/app");
  EXPECT_EQ(frame("10 inner+0x17 (inlined)"), "10|inner||inlined");
  EXPECT_EQ(frame("10 f+0x1 (/a) =>   20 g+0x0 (/b)"), "10|f|/a");
  EXPECT_EQ(frame("10 f+0x1 (/a) ABI:2 AX:0x1"), "10|f|/a");
  EXPECT_EQ(frame("prose"), "0|no frame|");
}

TEST(SourceLine, MayHaveNoFile) {
  const auto source = [](std::string_view text) {
    const std::optional<SourceLine> line = parse_source_line(text);
    return line ? fmt::format("{}|{}|{}", line->file, line->line, line->inlined) : "none";
  };
  EXPECT_EQ(source("  my work.c:12 (inlined)"), "my work.c|12|true");
  EXPECT_EQ(source("  ??:0"), "|0|false");
  EXPECT_EQ(source("  [kernel.kallsyms][ffffffff814f9302]"), "|0|false");
  EXPECT_EQ(source("Warning: lost chunks"), "none");
}

}  // namespace
}  // namespace sonde::importers
