#include "sonde/base/clock_time.h"

#include <ctime>

#include "sonde/base/text.h"
#include "test_support.h"

namespace sonde {
namespace {

// In Berlin, where summer time began at 02:00 on the day that "now" is in.
class ClockTimes : public ::testing::Test {
 protected:
  static constexpr uint64_t kNow = 1'711'872'000 * kNanosPerSecond;  // 2024-03-31 10:00:00 there

  ClockTimes() { set_zone("CET-1CEST,M3.5.0,M10.5.0/3"); }
  ~ClockTimes() override { set_zone(zone_); }

  static void set_zone(const std::string& zone) {
    zone.empty() ? ::unsetenv("TZ") : ::setenv("TZ", zone.c_str(), 1);
    ::tzset();
  }
  static std::string start(std::string_view text) {
    return format_clock_time(testing::must(parse_clock_range(text, "", kNow)).since);
  }
  static std::string end(std::string_view since, std::string_view until) {
    return format_clock_time(testing::must(parse_clock_range(since, until, kNow)).until);
  }

  const std::string zone_ = environment("TZ");
};

TEST_F(ClockTimes, ATimeOfDayIsTheLastSuch) {
  EXPECT_EQ(start("09:15"), "2024-03-31 09:15:00");
  EXPECT_EQ(start(" 1:02:03 "), "2024-03-31 01:02:03");
  EXPECT_EQ(start("23:50"), "2024-03-30 23:50:00");
  EXPECT_EQ(end("", "23:50"), "2024-03-30 23:50:00");
}

TEST_F(ClockTimes, TheEndFollowsTheStart) {
  EXPECT_EQ(end("23:50", "00:10"), "2024-03-31 00:10:00");
  EXPECT_EQ(end("09:00", "11:00"), "2024-03-31 11:00:00");
  EXPECT_EQ(end("2024-01-05 02:10", "02:20"), "2024-01-05 02:20:00");
  EXPECT_FALSE(parse_clock_range("1h", "2h", kNow));
  EXPECT_FALSE(parse_clock_range("09:00", "09:00", kNow));
}

TEST_F(ClockTimes, TakeDaysZonesAndAges) {
  EXPECT_EQ(start("yesterday"), "2024-03-30 00:00:00");
  EXPECT_EQ(start("yesterday 09:00"), "2024-03-30 09:00:00");
  EXPECT_EQ(start("today 23:00"), "2024-03-31 23:00:00");
  EXPECT_EQ(start("2024-02-29"), "2024-02-29 00:00:00");
  EXPECT_EQ(start("2024-02-01T02:10Z"), "2024-02-01 03:10:00");
  EXPECT_EQ(start("2024-02-01 02:10:05 -05:00"), "2024-02-01 08:10:05");
  EXPECT_EQ(start("07:30 UTC"), "2024-03-31 09:30:00");
  EXPECT_EQ(start("@1711872000"), start("now"));
  for (const char* text : {"90m", "-1.5h", "90m ago"}) EXPECT_EQ(start(text), "2024-03-31 08:30:00");
  EXPECT_EQ(start("10h"), "2024-03-30 23:00:00");
}

TEST_F(ClockTimes, RefuseWhatIsNone) {
  for (const char* text : {"10", "25:00", "02:61", "2023-02-29", "02:10 pm", "tomorrow", "@", "2024-03-01T", "-"})
    EXPECT_TRUE(testing::contains(testing::failure(parse_clock_range(text, "", kNow)), "is not a time")) << text;
}

}  // namespace
}  // namespace sonde
