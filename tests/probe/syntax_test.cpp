#include <elf.h>

#include "sonde/base/bytes.h"
#include "sonde/capture/event.h"
#include "sonde/probe/function_pattern.h"
#include "sonde/probe/markers.h"
#include "sonde/probe/spec.h"
#include "test_support.h"

namespace sonde::probe {
namespace {

using testing::contains;
using testing::failure;
using testing::must;

TEST(Spec, HasEveryPart) {
  const Spec spec = must(parse_spec(" shop:sold=place@shop.c:3  who=order->owner->name:string@user\t$vars\r\n"));
  EXPECT_EQ(spec.group, "shop");
  EXPECT_EQ(spec.event, "sold");
  EXPECT_EQ(spec.point.function, "place");
  EXPECT_EQ(spec.point.file, "shop.c");
  EXPECT_EQ(spec.point.line, 3U);
  ASSERT_EQ(spec.arguments.size(), 2U);
  EXPECT_EQ(spec.arguments[0].name, "who");
  EXPECT_EQ(spec.arguments[0].value, "order->owner->name");
  EXPECT_EQ(spec.arguments[0].type, "string");
  EXPECT_TRUE(spec.arguments[0].in_user_space);
  EXPECT_EQ(spec.arguments[1].value, "$vars");
}

TEST(Spec, TellsFilesFromFunctions) {
  EXPECT_EQ(must(parse_spec("shop.c:12")).point.file, "shop.c");
  EXPECT_EQ(must(parse_spec(R"(a\+b.c:12)")).point.file, "a+b.c");
  EXPECT_EQ(must(parse_spec("shop.c;total=*")).point.pattern, "total=*");
  EXPECT_EQ(must(parse_spec("main.serve")).point.function, "main.serve");
  EXPECT_EQ(must(parse_spec("read.isra.0+0x10")).point.offset, 16U);
  EXPECT_EQ(must(parse_spec(R"(memcpy\@GLIBC_2.2.5)")).point.function, "memcpy@GLIBC_2.2.5");
  EXPECT_FALSE(must(parse_spec("sdt_parse:4")).point.is_marker());
  EXPECT_EQ(must(parse_spec("sdt_libc:setjmp")).point.provider, "libc");
  EXPECT_EQ(must(parse_spec("%setjmp")).point.provider, "*");
}

TEST(Spec, KeepsCppNamesWhole) {
  for (const std::string name : {"a::b<std::pair<int, long> >::c(char const*, int)", "A::operator+", "A::operator<<",
                                 "A::operator==", "A::operator()", "A::operator%", "operator new(unsigned long)",
                                 "A::operator delete[]", "(anonymous namespace)::f"}) {
    const Spec spec = must(parse_spec(name + "%return x=$retval"));
    EXPECT_EQ(spec.point.function, name);
    EXPECT_TRUE(spec.point.is_return) << name;
    EXPECT_EQ(spec.arguments.size(), 1U) << name;
  }
}

TEST(Spec, RefusesMistakes) {
  for (const char* text :
       {"", "f:", "f:-1", "f+x", "f%ret", "f;", "f@", "f:1+2", "1e=f", "a:=f", "f a=", "f 1a=b", "f a:", "%"})
    EXPECT_EQ(parse_spec(text).error().exit_status, 2) << text;
}

TEST(EventSpec, IsSplitFromItsNeighbours) {
  const auto events =
      must(capture::parse_events("cs, uprobe:/a b/c:f<int, long>(A*, B) p->q:s32,usdt:/x:p:n,faults", {}));
  ASSERT_EQ(events.size(), 4U);
  const EventSpec first = must(parse_event_spec(events[1].probe));
  EXPECT_EQ(first.path, "/a b/c");
  EXPECT_EQ(first.spec.point.function, "f<int, long>(A*, B)");
  EXPECT_EQ(first.spec.arguments.at(0).value, "p->q");
  EXPECT_EQ(must(parse_event_spec(events[2].probe)).spec.point.provider, "p");
  EXPECT_EQ(events[3].probe, "");
  EXPECT_TRUE(must(parse_event_spec("kretprobe:vfs_read")).spec.point.is_return);
}

TEST(LineRange, CountsOrEnds) {
  const LineRange counted = must(parse_line_range("place@shop.c:10+20"));
  EXPECT_EQ(std::tuple(counted.function, counted.file, counted.first, counted.last),
            std::tuple("place", "shop.c", 10, 29));
  const LineRange ended = must(parse_line_range("shop.c:100-120"));
  EXPECT_EQ(std::tuple(ended.function, ended.file, ended.first, ended.last), std::tuple("", "shop.c", 100, 120));
  for (const char* text : {"", "f:", "f:5-4", "f:1+0", "f:x"}) EXPECT_FALSE(parse_line_range(text)) << text;
}

TEST(Filter, BindsAndTighterThanOr) {
  const Filter filter = must(Filter::parse("a* | b* & !(*x | *[!a-z])"));
  for (const char* name : {"ax", "by"}) EXPECT_TRUE(filter.matches({name})) << name;
  for (const char* name : {"bx", "b1", "c"}) EXPECT_FALSE(filter.matches({name})) << name;
  for (const char* text : {"", "a &", "(a", "a b", "!"}) EXPECT_FALSE(Filter::parse(text)) << text;
  EXPECT_FALSE(Filter::parse(std::string(100000, '(')));
}

TEST(FunctionPattern, TakesClonesAndVersionsButNoFragments) {
  const FunctionPattern pattern("read");
  for (const char* symbol : {"read", "read@@GLIBC_2.2.5", "read.isra.0", "read.constprop.0.isra.0", "_ZN2io4readEi"})
    EXPECT_TRUE(pattern.matches(symbol)) << symbol;
  for (const char* symbol :
       {"pread", "read.cold", "read.part.0", "read.isra.0.cold", "_ZN2io5preadEi", "_ZThn8_N2io4readEi"})
    EXPECT_FALSE(pattern.matches(symbol)) << symbol;
  EXPECT_TRUE(FunctionPattern("read.part.0").matches("read.part.0"));
  EXPECT_TRUE(FunctionPattern("io::read(char const *)").matches("_ZN2io4readEPKc"));
  EXPECT_FALSE(FunctionPattern("io::read(char*)").matches("_ZN2io4readEPKc"));
  EXPECT_TRUE(FunctionPattern("io::*").matches("_ZN2io4readEi"));
}

TEST(Identifier, IsMadeOfAnyName) {
  EXPECT_EQ(as_identifier("shapes::Circle::area(int)"), "shapes_Circle_area_int");
  EXPECT_EQ(as_identifier("__x64_sys_read"), "__x64_sys_read");
  EXPECT_EQ(as_identifier("+8(%di)"), "_8_di");
  EXPECT_TRUE(is_identifier(as_identifier(std::string(200, 'x')) + "__return_99"));
}

TEST(Fetch, ComesBackAsItWasWritten) {
  for (const char* text : {"%di", "+8(-16(%bp))", "+u0(%r8)", "@jiffies+4", "+0(@+0x40)", "@0x1000", "$retval", "\\-7"})
    EXPECT_EQ(must(fetch_text(must(parse_fetch(text, EM_X86_64)), EM_X86_64)), text);
  EXPECT_EQ(must(fetch_text(must(parse_fetch("$arg7", EM_X86_64)), EM_X86_64)), "+8(%sp)");
  EXPECT_EQ(must(fetch_text(must(parse_fetch("$arg7", EM_AARCH64)), EM_AARCH64)), "%x6");
  EXPECT_EQ(must(fetch_text(must(parse_fetch("$arg9", EM_AARCH64)), EM_AARCH64)), "+0(%sp)");
  for (const char* text : {"%x0", "+8(%di", "+(%di)", "$arg0", "@", "+0($comm)"})
    EXPECT_FALSE(parse_fetch(text, EM_X86_64)) << text;
  for (const char* type : {"s7", "b0@0/8", "b5@4/8", "u8[4]"}) EXPECT_FALSE(parse_fetch_type(type, {})) << type;
}

std::vector<std::string> marker_arguments(std::string_view text, uint16_t machine) {
  std::vector<std::string> texts;
  for (const Fetch& fetch : parse_marker_arguments(text, machine)) texts.push_back(must(fetch_text(fetch, machine)));
  return texts;
}

TEST(Marker, ArgumentsOfBothMachines) {
  using Texts = std::vector<std::string>;
  EXPECT_EQ(
      marker_arguments("-4@%r12d 1@%sil 8@-24(%rbp) 8@(%rax) -4@$-1 -4@40+Stats(%rip) 8f@%xmm0 %rdi", EM_X86_64),
      (Texts{"%r12:s32", "%si:u8", "-24(%bp):u64", "+0(%ax):u64", "\\-1:s32", "@Stats+40:s32", "\\0:x64", "%di:u64"}));
  EXPECT_EQ(marker_arguments("-4@x1 8@[sp, 16] 2@[x29] -4@5", EM_AARCH64),
            (Texts{"%x1:s32", "+16(%sp):u64", "+0(%x29):u16", "\\5:s32"}));
  const Fetch indexed = parse_marker_arguments("8@16(%rax,%rdx,8)", EM_X86_64).at(0);
  EXPECT_EQ(std::tuple(indexed.number, indexed.index, indexed.scale, indexed.reads.at(0).offset),
            std::tuple(0, 1, 8, 16));
  EXPECT_TRUE(contains(failure(fetch_text(indexed, EM_X86_64)), "cannot work out a sum"));
}

TEST(Marker, MovesWithItsFile) {
  using namespace std::string_view_literals;
  std::string body;
  for (const uint64_t address : {0x1100, 0x2000, 0x4000}) append_bytes(body, address);
  body += "shop\0sale\0-4@$1\0"sv;
  std::string note;
  for (const uint32_t word : {8U, static_cast<uint32_t>(body.size()), 3U}) append_bytes(note, word);
  note.append("stapsdt\0"sv).append(body);
  const std::vector<Marker> markers = parse_marker_notes(note + note.substr(0, note.size() - 4), true, false, 0x12000);
  ASSERT_EQ(markers.size(), 1U);
  EXPECT_EQ(std::tuple(markers[0].name, markers[0].address, markers[0].semaphore),
            std::tuple("sale", 0x11100, 0x14000));
}

}  // namespace
}  // namespace sonde::probe
