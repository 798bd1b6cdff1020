#include <atomic>

#include "sonde/base/bytes.h"
#include "sonde/base/escape.h"
#include "sonde/base/options.h"
#include "sonde/base/parallel.h"
#include "sonde/base/workload.h"
#include "test_support.h"

namespace sonde {
namespace {

using testing::contains;
using testing::failure;
using testing::must;
using Words = std::vector<std::string>;

struct PerfSyntax : ::testing::Test {
  PerfSyntax() {
    options.flag({'a', "all-cpus"}, all);
    options.flag({0, "children"}, children);
    options.number({'c', "count", "N"}, count);
    options.attached_value({'z', "compression-level"}, [this](auto text) {
      level = text.value_or("1");
      return Status();
    });
    options.lacks("-b --branch-any");
  }

  OptionTable options;
  bool all = false, children = true;
  int count = 0;
  std::string level;
};

TEST_F(PerfSyntax, BundlesLettersAndStopsAtTheCommand) {
  EXPECT_EQ(must(options.parse(Words{"-ac5", "-z", "ls", "-c", "9"})).operands, (Words{"ls", "-c", "9"}));
  EXPECT_TRUE(all);
  EXPECT_EQ(count, 5);
  EXPECT_EQ(level, "1");
}

TEST_F(PerfSyntax, TakesAbbreviationsAndNegations) {
  must(options.parse(Words{"--cou", "7", "--no-chi", "--comp=3"}));
  EXPECT_EQ(count, 7);
  EXPECT_FALSE(children);
  EXPECT_EQ(level, "3");
}

TEST_F(PerfSyntax, NamesEachMistake) {
  EXPECT_TRUE(contains(failure(options.parse(Words{"--co"})), "--count or --compression-level"));
  EXPECT_TRUE(contains(failure(options.parse(Words{"--cuont"})), "did you mean '--count'"));
  EXPECT_TRUE(contains(failure(options.parse(Words{"-c"})), "-c needs a value"));
  EXPECT_TRUE(contains(failure(options.parse(Words{"-c", "1x"})), "-c: '1x' is not a whole number"));
  EXPECT_TRUE(contains(failure(options.parse(Words{"-ab"})), "perf's option -b"));
}

TEST_F(PerfSyntax, AnAbbreviationIsUniqueAmongWhatPerfHasToo) {
  options.lacks("--children-only --counter");
  EXPECT_TRUE(contains(failure(options.parse(Words{"--chi"})), "ambiguous"));
  EXPECT_TRUE(contains(failure(options.parse(Words{"--branch"})), "perf's option --branch-any"));
  options.lacks("--all");
  EXPECT_TRUE(contains(failure(options.parse(Words{"--no-al"})), "ambiguous"));
  must(options.parse(Words{"--count=2", "-z=4"}));
  EXPECT_EQ(count, 2);
  EXPECT_EQ(level, "4");
}

TEST(Text, ParsesQuantities) {
  EXPECT_EQ(must(parse_size("1.5M")), 1572864U);
  EXPECT_EQ(must(parse_duration("250ms")), 250'000'000U);
  EXPECT_EQ(must(parse_cpu_list("4,0-2,1")), (std::vector{0, 1, 2, 4}));
  for (const char* bad : {"", "-1", "1X", "99999999999999999999G"}) EXPECT_FALSE(parse_size(bad)) << bad;
  for (const char* bad : {"", "3-1", "-1", "0-99999999"}) EXPECT_FALSE(parse_cpu_list(bad)) << bad;
}

TEST(Text, MatchesAnyPrefix) {
  constexpr std::string_view kPrefixes[] = {"usdt:", "uprobe:"};
  EXPECT_TRUE(starts_with_any("uprobe:app:main", kPrefixes));
  EXPECT_FALSE(starts_with_any("uprobe", kPrefixes));
  EXPECT_FALSE(starts_with_any("my_usdt:app", kPrefixes));
  EXPECT_FALSE(starts_with_any("usdt:app", {}));
}

TEST(Escape, KeepsNamesText) {
  EXPECT_EQ(printable("é\033[2J\xc2\x9b\xff\n"), "é\\x1b[2J\\xc2\\x9b\\xff\\n");
  EXPECT_EQ(json_string("</script>\"\xff"), R"("\u003c/script>\"\\xff")");
  EXPECT_EQ(html_text("<a b='\"&'>"), "&lt;a b=&#39;&quot;&amp;&#39;&gt;");
  EXPECT_EQ(csv_field("=1,\"2\""), R"("'=1,""2""")");
}

TEST(ByteReader, StaysWithinItsBytes) {
  ByteReader reader(std::string_view("\1\2\3\4\5", 5), true);
  EXPECT_EQ(reader.u32(), 0x01020304U);
  EXPECT_TRUE(reader.array(uint64_t{1} << 61, 8).empty());
  EXPECT_FALSE(reader.ok());
}

TEST(Parallel, DoesEachIndexOnce) {
  std::vector<std::atomic<int>> done(1000);
  parallel_for(done.size(), [&](size_t index) { ++done[index]; });
  for (const auto& count : done) EXPECT_EQ(count, 1);
}

TEST(Workload, RunsOnlyOnceStarted) {
  const testing::TempDir folder;
  const std::string mark = folder.path() + "/ran";
  must(Workload::spawn({"touch", mark}));
  EXPECT_FALSE(path_exists(mark));
  Workload workload = must(Workload::spawn({"sh", "-c", "exit 3"}));
  must(workload.start());
  EXPECT_EQ(workload.wait(), 3);
  EXPECT_EQ(Workload::spawn({"no-such-command"}).error().exit_status, 127);
}

}  // namespace
}  // namespace sonde
