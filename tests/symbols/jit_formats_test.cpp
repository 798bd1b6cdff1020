#include "sonde/symbols/jit_formats.h"

#include "sonde/base/bytes.h"
#include "test_support.h"

namespace sonde::symbols {
namespace {

// "offset file:line" for each of three lines in a file of that name.
std::vector<std::string> lines_in(std::string_view file) {
  constexpr uint64_t kFunction = 0x7f230c024300, kCount = 3, kStride = 16;
  std::string body;
  append_bytes(body, kFunction);
  append_bytes(body, kCount);
  for (uint32_t line = 1; line <= kCount; ++line) {
    append_bytes(body, kFunction + line * kStride);
    append_bytes(body, line);
    append_bytes(body, uint32_t{0});
    body.append(file).push_back('\0');
  }
  body.resize(align_up(body.size(), sizeof(uint64_t)));
  std::vector<std::string> found;
  for (const JitLine& line : parse_jitdump_lines(body, false))
    found.push_back(fmt::format("{} {}:{}", line.offset, line.file, line.line));
  return found;
}

TEST(JitdumpLines, KeepTheirNumbersWhereTheNameOfTheFileHasNuls) {
  using namespace std::string_view_literals;
  EXPECT_EQ(lines_in("a.js"), (std::vector<std::string>{"16 a.js:1", "32 a.js:2", "48 a.js:3"}));
  for (const std::string_view garbage : {"\x8f\xa1\x02\0\0\0\0\0u\xd6R.js"sv, "\0\xa1\x02\0\0.js"sv})
    EXPECT_EQ(lines_in(garbage), (std::vector<std::string>{"16 ??:1", "32 ??:2", "48 ??:3"}));
}

}  // namespace
}  // namespace sonde::symbols
