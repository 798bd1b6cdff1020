#include "sonde/top/top.h"

#include "busy_thread.h"
#include "test_support.h"

namespace sonde::top {
namespace {

using testing::contains;

TEST(Top, PrintsATableAtEachUpdateWithTheBusiestFunctionFirst) {
  const Console console("test");
  const testing::BusyThread busy;
  TopOptions options;
  options.recorder.events.requests = {{"cpu-clock:u"}};
  options.recorder.target.target.tids = {busy.tid()};
  options.delay_nanos = kNanosPerSecond / 2;
  options.iterations = 2;
  options.entries = 1;
  Output out;
  testing::must(run_top(options, out, console));
  int titles = 0;
  std::string last_row;
  for (const std::string_view line : split(out.buffer(), '\n')) {
    if (line.starts_with("# sonde top: ")) ++titles;
    if (!line.starts_with('#') && contains(line, "%")) last_row = line;
  }
  EXPECT_EQ(titles, 2);
  EXPECT_TRUE(contains(last_row, "BusyThread::spin")) << out.buffer();
}

TEST(Top, RefusesToSortByTrace) {
  const Console console("test");
  TopOptions options;
  options.recorder.target.target.tids = {::gettid()};
  options.table.keys = testing::must(profile::parse_sort_keys("trace"));
  Output out;
  EXPECT_TRUE(contains(testing::failure(run_top(options, out, console)), "cannot sort by trace"));
}

}  // namespace
}  // namespace sonde::top
