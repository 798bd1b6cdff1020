#include "sonde/perfetto/recorder.h"

#include "test_support.h"
#include "wire.h"

namespace sonde::perfetto {
namespace {

// Polling /proc needs no privileges.
struct PollingRun : ::testing::Test {
  PollingRun() { console.quiet = true; }

  const Config config{.buffers = {{}},
                      .sys_stats = {{.periods_ms = {{SysStatsConfig::kMeminfo, 60'000}}, .meminfo = {1}}}};
  testing::TempDir folder;
  std::string path = folder.write("trace", "earlier");
  Console console{"test"};
};

TEST_F(PollingRun, WritesAWholeTraceHoweverShort) {
  EXPECT_EQ(testing::must(record_trace(config, {path, {"sh", "-c", "exit 3"}, "us"}, console)), 3);
  const std::string trace = testing::must(read_file(path));
  EXPECT_EQ(wire::all(trace, {1, 6}).size(), 2U);
  EXPECT_EQ(wire::all(trace, {1, 45, 4}).at(0), "us");
  EXPECT_TRUE(wire::show(trace, {1, 7}).starts_with("1={1=1 2="));
  EXPECT_EQ(wire::all(wire::all(trace, {1}).back(), {35}).size(), 1U);
}

TEST_F(PollingRun, ACommandThatCannotStartLeavesTheEarlierFile) {
  const std::string program = folder.write("program", "#!/absent/interpreter\n");
  std::filesystem::permissions(program, std::filesystem::perms::owner_all);
  EXPECT_FALSE(record_trace(config, {path, {program}}, console));
  EXPECT_EQ(testing::must(read_file(path)), "earlier");
}

}  // namespace
}  // namespace sonde::perfetto
