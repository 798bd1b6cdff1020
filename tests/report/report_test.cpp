#include "sonde/report/report.h"

#include "made_recording.h"
#include "sonde/report/header.h"

namespace sonde::report {
namespace {

using profile::SortKey;
using testing::contains;
using testing::MadeRecording;
using testing::must;

std::string report_of(MadeRecording& made, ReportOptions options) {
  const auto recording = made.open({.filter = options.filter, .filter_moments_only = true});
  const profile::Profile profile =
      must(profile::count_samples(*recording, options.settle(SampleTraits::of(recording->replay()))));
  Output out;
  Origin origin;
  origin.add_recording(*recording, options.header);
  write_report(origin, profile, options, out);
  return out.buffer();
}

class Reports : public ::testing::Test {
 protected:
  Reports() {
    made.start(1, "app");
    made.sample(1, {"main", "heavy"}, 60);
    made.sample(1, {"main", "light", "leaf"}, 30);
    made.sample(1, {"main", "light"}, 10);
  }

  // Without headings, by symbol.
  std::string table(std::string_view graph, bool children = true) {
    ReportOptions options{.keys = {SortKey::kSymbol}, .style = {.headings = false}, .children = children};
    must(options.style.graph.parse(graph));
    return report_of(made, options);
  }

  MadeRecording made;
};

TEST_F(Reports, AddUpChildrenUnderPerfsHeadings) {
  EXPECT_EQ(report_of(made, {.style = {.graph = {.layout = CallGraphStyle::Layout::kNone}, .show_samples = true}}),
            "# To display the perf.data header info, please use --header/--header-only options.\n"
            "#\n#\n# Total Lost Samples: 0\n#\n"
            "# Samples: 3  of event 'cpu-clock'\n# Event count (approx.): 100\n#\n"
            "# Children      Self       Samples  Command  Shared Object  Symbol   \n"
            "# ........  ........  ............  .......  .............  .........\n"
            "#\n"
            "   100.00%     0.00%             0  app      [JIT] tid 1    [.] main\n"
            "    60.00%    60.00%             1  app      [JIT] tid 1    [.] heavy\n"
            "    40.00%    10.00%             1  app      [JIT] tid 1    [.] light\n"
            "    30.00%    30.00%             1  app      [JIT] tid 1    [.] leaf\n\n\n");
}

TEST_F(Reports, DrawCallTreesDownToTheThreshold) {
  EXPECT_TRUE(table("graph,35")
                  .starts_with("   100.00%     0.00%  [.] main\n"
                               "            |          \n"
                               "            |--60.00%--heavy\n"
                               "            |          \n"
                               "             --40.00%--light\n\n"));
  EXPECT_EQ(table("folded,period,callee", false),
            "    60.00%  [.] heavy\n60 heavy;main\n    30.00%  [.] leaf\n30 leaf;light;main\n"
            "    10.00%  [.] light\n10 light;main\n\n\n");
}

TEST_F(Reports, KeepPercentagesOfAllSamplesUnderAFilter) {
  const std::string text = report_of(made, {.filter = {.symbols = {"leaf"}}, .children = false});
  EXPECT_TRUE(contains(text, "# symbol: leaf\n"));
  EXPECT_TRUE(contains(text, "    30.00%  app      [JIT] tid 1\n"));
  EXPECT_FALSE(contains(text, "heavy"));
}

TEST_F(Reports, KeepNamesPlainTextAndTheSeparatorOutOfFields) {
  made.rename(1, 1, "a,b\x1b");
  made.sample_at(1, 1, {0x1a2b}, 1000);
  ReportOptions options{.keys = {SortKey::kComm, SortKey::kSymbol}, .children = false};
  options.style = {.graph = {.layout = CallGraphStyle::Layout::kNone}, .separator = ",", .headings = false};
  EXPECT_TRUE(report_of(made, options).starts_with(" 90.91% ,a.b\\x1b,[.] 0x0000000000001a2b\n"));
}

TEST_F(Reports, HaveTheSameFiguresInJson) {
  const std::string json = report_of(made, {.keys = {SortKey::kSymbol}, .json = true});
  EXPECT_TRUE(contains(json, R"("symbol":"light","kernel":false,"inlined":false,"resolved":true,"samples":1,)"
                             R"("self_period":10,"self_percent":10,"children_period":40,"children_percent":40})"))
      << json;
  EXPECT_TRUE(contains(json, R"("stacks":{"whole":3,"window":0,)"));
}

TEST_F(Reports, CountRecordsByType) {
  Output out;
  must(write_facts(*made.open(), {.header = true, .stats = true}, out));
  EXPECT_TRUE(contains(out.buffer(), "# hostname : host\n"));
  EXPECT_TRUE(contains(out.buffer(), "cpu-clock stats:\n          SAMPLE events:          3\n"));
}

TEST(Report, IsTheSameOnAnyNumberOfThreads) {
  MadeRecording made;
  made.add_busy_machine(3);
  std::vector<std::string> texts;
  for (const unsigned count : {1, 2, 16}) {
    const testing::WithThreads threads(count);
    texts.push_back(report_of(made, {.keys = {SortKey::kCpu, SortKey::kComm, SortKey::kSymbol}}));
  }
  EXPECT_GT(std::count(texts[0].begin(), texts[0].end(), '\n'), 2000);
  EXPECT_TRUE(texts[1] == texts[0] && texts[2] == texts[0]);
}

TEST(CallGraphStyle, TakesPerfsWordsInAnyOrder) {
  CallGraphStyle style;
  must(style.parse("calle,2.5,fr,7,count"));
  EXPECT_EQ(std::tuple(style.layout, style.value, *style.order, style.threshold, style.print_limit),
            std::tuple(CallGraphStyle::Layout::kFractal, CallGraphStyle::Value::kCount,
                       profile::CallOrder::kCallerFirst, 2.5, 7));
  EXPECT_TRUE(contains(testing::failure(style.parse("grpah")), "did you mean 'graph'"));
}

}  // namespace
}  // namespace sonde::report
