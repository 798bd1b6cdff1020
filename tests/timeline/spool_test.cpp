#include "sonde/timeline/spool.h"

#include "sonde/capture/description.h"
#include "sonde/timeline/import.h"
#include "test_support.h"

namespace sonde::timeline {
namespace {

using testing::must;

constexpr uint16_t kTickId = 7;
constexpr int32_t kTicker = 42;

std::string tick_formats() {
  capture::TracingData data;
  data.formats.push_back({"test",
                          "name: tick\nID: 7\nformat:\n"
                          "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
                          "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\nprint fmt: \"tock\"\n"});
  return data.encode();
}

std::string page_with_a_tick(uint64_t time) {
  constexpr uint32_t kTwoWordsLong = 2;
  const uint32_t event[] = {kTwoWordsLong, kTickId, kTicker};
  const uint64_t header[] = {time, sizeof event};
  return std::string(bytes_of(header)) + std::string(bytes_of(event));
}

TEST(Spool, CanBeReadWhereverItStops) {
  const testing::TempDir folder;
  PageSpool spool = must(PageSpool::create(folder.path() + "/trace.html", tick_formats()));
  spool.add(SpoolEntry::Kind::kTaskNames, "42 ticker\n");
  spool.add(SpoolEntry::Kind::kProcessIds, "42 40\n");
  spool.add(0, 1, page_with_a_tick(20));
  spool.add(0, 0, page_with_a_tick(10));
  spool.add(0, 0, page_with_a_tick(30));
  spool.save();
  const std::string whole = must(read_file(folder.path() + "/trace.html.partial"));

  std::vector<uint64_t> times;
  for (size_t size = tick_formats().size(); size <= whole.size(); ++size) {
    Trace trace;
    must(import_trace(std::string_view(whole).substr(0, size), "spool", trace));
    const size_t count_before = times.size();
    times.clear();
    trace.for_each([&](const Event& event) {
      EXPECT_EQ(event.task, "ticker");
      EXPECT_EQ(trace.task(event.tid).tgid, 40);
      times.push_back(event.time);
    });
    EXPECT_GE(times.size(), count_before);
    EXPECT_EQ(trace.totals().undecodable, 0U);
  }
  EXPECT_EQ(times, (std::vector<uint64_t>{10, 20, 30}));

  must(spool.remove());
  EXPECT_TRUE(must(list_directory(folder.path())).empty());
}

}  // namespace
}  // namespace sonde::timeline
