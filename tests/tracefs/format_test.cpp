#include "sonde/tracefs/format.h"

#include "sonde/base/bytes.h"
#include "test_support.h"

namespace sonde::tracefs {
namespace {

using testing::must;

struct SamplePayload {
  uint32_t common = 0;
  int32_t small = -2;
  uint64_t big = 0xffffffff81000010;
  uint8_t address[4] = {10, 0, 0, 1};
  uint32_t name = 4 << 16 | 28;
  char comm[4] = {'f', 'u', 'l', 'l'};
  char dynamic[4] = "abc";
};

EventFormat sample_format(std::string_view print, Abi abi = {}) {
  return must(EventFormat::parse("test",
                                 "name: sample\nID: 9\nformat:\n"
                                 "\tfield:int common_pid;\toffset:0;\tsize:4;\tsigned:1;\n\n"
                                 "\tfield:int small;\toffset:4;\tsize:4;\tsigned:1;\n"
                                 "\tfield:void * big;\toffset:8;\tsize:8;\tsigned:0;\n"
                                 "\tfield:__u8 address[4];\toffset:16;\tsize:4;\tsigned:0;\n"
                                 "\tfield:__data_loc char[] name;\toffset:20;\tsize:4;\tsigned:0;\n"
                                 "\tfield:char comm[4];\toffset:24;\tsize:4;\tsigned:0;\n\nprint fmt: " +
                                     std::string(print),
                                 abi));
}

std::string printed(std::string_view print, size_t size = sizeof(SamplePayload)) {
  const SamplePayload payload;
  std::string out;
  const PrintContext context{[](uint64_t address) { return KernelSymbol{"start", address & 0xff}; }};
  sample_format(print).print(bytes_of(payload).substr(0, size), context, out);
  return out;
}

constexpr std::string_view kAsFields = "small=-2 big=0xffffffff81000010 address={10,0,0,1} name=abc comm=full";

TEST(Format, PrintsAsC) {
  EXPECT_EQ(printed(R"("%d %u %lx %5d|%-5d|%05d %c%%", REC->small, REC->small, REC->big, 1, 2, -3, 'x')"),
            "-2 4294967294 ffffffff81000010     1|2    |-0003 x%");
  EXPECT_EQ(printed(R"("%s %.2s %*s", __get_str(name), REC->comm, 5, REC->comm)"), "abc fu  full");
  EXPECT_EQ(printed(R"("%s %d %d", REC->small < 0 ? "below" : "above", 1 + 2 * 3 << 1, (u8)REC->small / 2)"),
            "below 14 127");
  EXPECT_EQ(printed(R"("%pS %ps %p %pI4 %d", REC->big, REC->big, 0, REC->address, REC->address[3])"),
            "start+0x10 start (nil) 10.0.0.1 1");
  EXPECT_EQ(printed(R"("%s %s", __print_hex(REC->address, 2), __print_array(REC->address, 9, 2))"),
            "0a 00 {0xa,0x100}");
}

TEST(Format, NamesFlagsAndSymbols) {
  const std::string_view print =
      R"("%s %s", __print_flags(REC->address[0], "|", {1, "A"}, {(1 << 1), "B"}, {UNRESOLVED, "C"}),
                                    __print_symbolic(REC->small, {-2, "ENOENT"}, { }))";
  EXPECT_EQ(printed(print), "B|0x8 ENOENT");
  const EventFormat format = sample_format(print);
  ASSERT_EQ(format.value_names().size(), 2U);
  EXPECT_EQ(format.value_names()[0].field, "address");
  EXPECT_EQ(format.value_names()[0].names.size(), 2U);
}

TEST(Format, FallsBackToFields) {
  for (const std::string& print : {std::string(R"("%d", kernel_function(REC->small))"), std::string(R"("%d %d", 1)"),
                                   std::string(R"("%n", REC->big)"), "\"%d\", " + std::string(100000, '(')})
    EXPECT_EQ(printed(print), kAsFields);
}

TEST(Format, SurvivesBadArithmeticAndShortPayloads) {
  EXPECT_EQ(printed(R"("%d %d %d", 1 / (REC->small + 2), 1 << 99, REC->address[-1])"), "0 0 0");
  EXPECT_EQ(printed(R"("%d [%s] [%s]", REC->small, __get_str(name), REC->comm)", 26), "-2 [] [fu]");
}

TEST(Format, ReadsTheOtherByteOrder) {
  EXPECT_EQ(
      sample_format("", {.swapped = true}).field("small")->number(bytes_of(SamplePayload{.small = byte_swap(-7)})),
      uint64_t(-7));
}

}  // namespace
}  // namespace sonde::tracefs
