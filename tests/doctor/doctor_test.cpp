#include "sonde/doctor/doctor.h"

#include <cerrno>
#include <map>

#include "test_support.h"

namespace sonde::doctor {
namespace {

using testing::contains;

Facts healthy() {
  Facts facts;
  facts.paranoid = -1;
  facts.most_sample_rate = 100'000;
  facts.hardware_events = 7;
  facts.most_descriptors = 1 << 20;
  facts.tracing = TracingFacts{100, "/sys/kernel/tracing", "function_graph function nop"};
  return facts;
}

std::map<std::string, Finding> troubles(const Facts& facts) {
  std::map<std::string, Finding> found;
  for (const Finding& finding : diagnose(facts)) {
    EXPECT_EQ(finding.fix.empty(), finding.verdict == Verdict::kOk) << finding.name;
    if (finding.verdict != Verdict::kOk) found.emplace(finding.name, finding);
  }
  return found;
}

TEST(Doctor, AHealthyMachineNeedsNoFix) { EXPECT_TRUE(troubles(healthy()).empty()); }

TEST(Doctor, AsksForNoLowerParanoidThanEachNeeds) {
  Facts facts = healthy();
  facts.paranoid = 2;
  facts.kernel_refusal = EACCES;
  facts.system_wide_refusal = EACCES;
  const auto found = troubles(facts);
  EXPECT_EQ(found.size(), 3);
  EXPECT_EQ(found.at("paranoid").verdict, Verdict::kLimited);
  EXPECT_EQ(found.at("kernel").fix, "sudo sysctl kernel.perf_event_paranoid=1");
  EXPECT_EQ(found.at("system-wide").fix, "sudo sysctl kernel.perf_event_paranoid=0");
}

TEST(Doctor, DoesNotBlameTheSettingForAContainersRefusal) {
  Facts facts = healthy();
  facts.user_space_refusal = EPERM;
  facts.is_root = true;
  facts.has_seccomp_filter = true;
  const auto found = troubles(facts);
  EXPECT_TRUE(contains(found.at("user-space").fix, "--cap-add PERFMON"));
  EXPECT_EQ(found.at("counters").fix, found.at("user-space").fix);
  EXPECT_EQ(found.at("container").detail, "a seccomp filter is in force; root lacks CAP_PERFMON");
}

TEST(Doctor, LimitsAreSharedBetweenTheCpus) {
  Facts facts = healthy();
  facts.lockable_bytes = uint64_t{64} << 20;
  facts.most_descriptors = 4096;
  EXPECT_TRUE(troubles(facts).empty());
  facts.cpus = 100;
  const auto found = troubles(facts);
  EXPECT_EQ(found.at("locked-memory").detail, "rings of up to 512 KiB a CPU, so -g copies 32 KiB of stack");
  EXPECT_TRUE(contains(found.at("descriptors").detail, "about 40 threads"));
}

TEST(Doctor, PassesOnWhyTracefsIsMissing) {
  Facts facts = healthy();
  facts.tracing = fail("cannot mount tracefs").with_hint("run as root");
  const auto found = troubles(facts);
  EXPECT_EQ(found.at("tracefs").detail, "cannot mount tracefs");
  EXPECT_EQ(found.at("tracers").fix, "run as root");
}

TEST(Doctor, TakesTheNearestCgroupLimits) {
  const testing::TempDir root;
  root.write("a/b/cpu.max", "max 100000\n");
  root.write("a/cpu.max", "150000 100000\n");
  root.write("a/b/memory.max", "1024\n");
  root.write("a/memory.max", "4096\n");
  Facts facts;
  read_cgroup_limits("1:cpu:/old\n0::/a/b/c\n", root.path(), facts);
  EXPECT_EQ(facts.cpu_quota, 1.5);
  EXPECT_EQ(facts.memory_limit, 1024);
}

TEST(Doctor, PrintsTextAndJson) {
  const std::vector<Finding> findings = {{"one", Verdict::kOk, "fine"}, {"two", Verdict::kNo, "not", "do this"}};
  Output text;
  print_findings(findings, false, text);
  EXPECT_EQ(text.buffer(),
            "ok      one               fine\n"
            "no      two               not\n"
            "                          fix: do this\n");
  Output json;
  print_findings_as_json(findings, json);
  EXPECT_EQ(json.buffer(), R"({"checks":[{"name":"one","status":"ok","detail":"fine","fix":null},)"
                           R"({"name":"two","status":"no","detail":"not","fix":"do this"}]})"
                           "\n");
}

}  // namespace
}  // namespace sonde::doctor
