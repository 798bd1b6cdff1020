#include "sonde/base/text_input.h"

#include "sonde/base/options.h"
#include "sonde/base/output_name.h"
#include "test_support.h"

namespace sonde {
namespace {

using testing::contains;
using testing::failure;
using testing::must;

TEST(TextLines, DropTheMarkAndTheWhiteSpaceAtTheirEnds) {
  TextLines lines("\xef\xbb\xbf one \r\n\n\tlast");
  std::vector<std::string_view> all;
  for (std::string_view line; lines.next(line);) all.push_back(line);
  EXPECT_EQ(all, (std::vector<std::string_view>{" one", "", "\tlast"}));
  EXPECT_EQ(lines.number(), 3);
}

TEST(OutputName, IsRefusedOnlyForAnotherKnownFormat) {
  for (const std::string_view name : {"-", "out", "a.png/out", "v1.2", "a.JSON", "a.json.gz", "a.png.json"})
    EXPECT_TRUE(check_extension(name, "JSON", ".json .gz")) << name;
  for (const std::string_view name : {"a.PNG", "a.txt.gz", "a.json.zst"})
    EXPECT_TRUE(contains(failure(check_extension(name, "JSON", ".json .gz")), "ends in .json")) << name;
}

TEST(RepeatedOptions, AddUpOrWarn) {
  std::vector<int> ids, cpus;
  std::string name;
  OptionTable table;
  table.ids({'p', "pid"}, ids);
  table.cpus({'C', "cpu"}, cpus);
  table.text({'o', "output"}, name);
  const std::vector<std::string> words = {"-p", "7 3\n", "-p3,9", "-C2", "-C", "0-2", "-oa", "-oa", "--output=b"};
  const OptionTable::Parsed parsed = must(table.parse(words));
  EXPECT_EQ(ids, (std::vector{7, 3, 9}));
  EXPECT_EQ(cpus, (std::vector{0, 1, 2}));
  EXPECT_EQ(parsed.warnings, (std::vector<Notice>{{"--output takes one value, so 'b' is used and 'a' is not"}}));
}

}  // namespace
}  // namespace sonde
