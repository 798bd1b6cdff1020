#include "../../lib/runtimes/perf_map.h"

#include <gtest/gtest.h>

#include "../../lib/runtimes/node/entries.h"

namespace sonde::runtimes {
namespace {

TEST(CodeList, TakesWholeLinesAndLetsNewCodeReplaceAllThatItTouches) {
  CodeList list;
  list.add("1000 100 old\n1100 10 kept\n10f0 1");
  EXPECT_EQ(list.find(0x10f0)->text, "old");
  list.add("0 new\n");
  EXPECT_EQ(list.find(0x10ff)->text, "new");
  EXPECT_EQ(list.find(0x1000), nullptr);
  EXPECT_EQ(list.find(0x1100)->text, "kept");
  EXPECT_EQ(list.find(0x1110), nullptr);
}

TEST(NodeEntries, GiveOneFunctionForEveryTierAndVersion) {
  for (const char* text : {"JS:~mix /app/a.js:3:13", "JS:^mix /app/a.js:3:13", "JS:+'mix /app/a.js:3:13",
                           "LazyCompile:*mix /app/a.js:3", "JS:*mix file:///app/a.js:3:13"})
    EXPECT_EQ(node::parse_entry(text), (node::Function{"mix", "/app/a.js", 3})) << text;
}

TEST(NodeEntries, MayHaveSpacesNoNameOrNoFile) {
  using node::Function;
  EXPECT_EQ(node::parse_entry("JS:~get size /my app/a.js:3:1"), (Function{"get size", "/my app/a.js", 3}));
  EXPECT_EQ(node::parse_entry("JS:~ node:fs:12:1"), (Function{"<anonymous> (node:fs:12)", "node:fs", 12}));
  EXPECT_EQ(node::parse_entry("JS:~f :1:11"), (Function{"f", "[eval]", 1}));
  EXPECT_EQ(node::parse_entry("RegExp:a b"), (Function{"RegExp:a b", "[node]"}));
}

}  // namespace
}  // namespace sonde::runtimes
