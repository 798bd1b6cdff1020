#include <random>

#include "sonde/html/packed.h"
#include "sonde/html/page.h"
#include "test_support.h"

namespace sonde::html {
namespace {

std::string page_of(std::string_view page_template, std::initializer_list<Slot> slots) {
  Output out;
  write_page(page_template, slots, out);
  return out.buffer();
}

TEST(Page, FillsEachSlotWhereverItStands) {
  EXPECT_EQ(page_of("@a@<b>@ab@</b>@a@", {source_slot("a", "<1>"), source_slot("ab", "2")}), "<1><b>2</b><1>");
}

TEST(Page, LeavesOtherAtSignsAlone) {
  EXPECT_EQ(page_of("@media { @a@ } @b@ @a @", {source_slot("a", "1")}), "@media { 1 } @b@ @a @");
}

TEST(Page, KeepsNamesText) {
  EXPECT_EQ(page_of("<title>@title@</title>", {text_slot("title", "</title>@code@"), source_slot("code", "run()")}),
            "<title>&lt;/title&gt;@code@</title>");
}

TEST(Page, JoinsModulesWithoutTheirImports) {
  const Slot modules = modules_slot("script", {"export const a = 1;", "import {a} from './a.js';\n\nimported(a);\n"});
  EXPECT_EQ(page_of("@script@", {modules}), "export const a = 1;\n\nimported(a);\n");
}

TEST(Page, FindsScriptsEvenWhereItIsCutShort) {
  EXPECT_EQ(script_bodies("<script id=x>1</script><script>2</script><script id=x>3", "<script id=x>"),
            (std::vector<std::string_view>{"1", "3"}));
}

TEST(Packed, WritesVarintsAsBase64) {
  std::string bytes;
  for (const uint64_t number : {1, 300, 0}) append_varint(bytes, number);
  EXPECT_EQ(bytes, std::string("\x01\xac\x02\x00", 4));
  EXPECT_EQ(page_of("@data@", {base64_slot("data", bytes)}), "AawCAA==");
}

TEST(Packed, LargeDataIsPaddedOnlyAtItsEnd) {
  std::mt19937 random(1);
  std::string bytes(500'000, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  Output out;
  write_base64(bytes, out);
  EXPECT_EQ(out.buffer().find('='), out.buffer().size() - 1);
  EXPECT_EQ(from_base64("\r\n" + out.buffer() + "\n"), bytes);
  EXPECT_EQ(from_base64("not*base64"), std::nullopt);
}

}  // namespace
}  // namespace sonde::html
