#include "sonde/agent/address.h"
#include "sonde/agent/owner.h"
#include "sonde/agent/pyroscope.h"
#include "test_support.h"

namespace sonde::agent {
namespace {

using testing::must;

// "SERVICE|UNIT|CONTAINER", with ID for the id.
std::string owner_in(std::string cgroup) {
  const std::string id(64, 'c');
  if (const size_t at = cgroup.find("ID"); at != std::string::npos) cgroup.replace(at, 2, id);
  const Owner owner = owner_of("app", cgroup, false);
  std::string text = fmt::format("{}|{}|{}", owner.service(), owner.unit, owner.container);
  for (size_t at = text.find(id); at != std::string::npos; at = text.find(id)) text.replace(at, id.size(), "ID");
  return text;
}

TEST(Owners, FollowFromTheCgroup) {
  EXPECT_EQ(owner_in("/"), "app||");
  EXPECT_EQ(owner_in("/system.slice/nginx.service/workers"), "nginx|nginx.service|");
  EXPECT_EQ(owner_in("/system.slice/system-pg.slice/pg@15-main.service"), "pg|pg@15-main.service|");
  EXPECT_EQ(owner_in("/user.slice/user@1000.service/app.slice/term-3.scope"), "app|term-3.scope|");
  EXPECT_EQ(owner_in("/docker/ID"), "app||ID");
  EXPECT_EQ(owner_in("/kubepods.slice/kubepods-pod1.slice/cri-containerd-ID.scope"), "app|cri-containerd-ID.scope|ID");
  EXPECT_EQ(owner_in("/system.slice/containerd.service/pod1.slice:cri-containerd:ID"), "app|containerd.service|ID");
  EXPECT_EQ(owner_in("/machine.slice/libpod-conmon-ID.scope"), "app|libpod-conmon-ID.scope|");
  EXPECT_EQ(owner_in("/lxc.payload.box/init.scope"), "app|init.scope|box");
}

TEST(Owners, OfKernelThreadsAreFew) {
  const Owner owner = owner_of("kworker/3:1", "/", true);
  EXPECT_EQ(owner.process, "kworker");
  EXPECT_EQ(owner.service(), "kernel");
}

TEST(Owners, AreFoundInEitherHierarchy) {
  EXPECT_EQ(cgroup_in("0::/a:b.service\n"), "/a:b.service");
  EXPECT_EQ(cgroup_in("4:memory:/a/longer/other/one\n1:name=systemd:/a.service\n0::/\n"), "/a.service");
  EXPECT_EQ(cgroup_in(""), "");
}

TEST(UsersLabels, KeepToTheStoresRules) {
  EXPECT_EQ(must(parse_users_label("a_1=x=y")).value, "x=y");
  EXPECT_EQ(must(parse_users_label("service_name=x")).key, "service");
  for (const char* text : {"a", "a=", "=b", "1a=b", "__a=b", "a.b=c", "unit=a", "a=\n", "a=\xff"})
    EXPECT_FALSE(parse_users_label(text)) << text;
}

TEST(ListenAddresses, AreLoopbackUnlessNamed) {
  for (const char* text : {"6060", ":6060", "localhost:6060"})
    EXPECT_EQ(must(ListenAddress::parse(text)).text(), "127.0.0.1:6060");
  EXPECT_TRUE(must(ListenAddress::parse("[::1]:1")).is_loopback());
  EXPECT_FALSE(must(ListenAddress::parse("0.0.0.0:1")).is_loopback());
  for (const char* text : {"", "65536", "::1", "1::1:80", "name:80", "127.0.0.1", "[::1]"})
    EXPECT_FALSE(ListenAddress::parse(text)) << text;
}

TEST(IngestUrls, EndInTheEndpointOnce) {
  for (const char* text : {"https://a:1", "https://a:1/", "https://a:1/ingest", "https://a:1/ingest/"})
    EXPECT_EQ(must(ingest_url(text)), "https://a:1/ingest");
  EXPECT_EQ(must(ingest_url("http://ingest")), "http://ingest/ingest");
  EXPECT_EQ(must(ingest_url("http://a/profiles")), "http://a/profiles/ingest");
  for (const char* text : {"a", "file:///a", "http://", "http:///a", "http://a?b", "http://a b", "http://u:p@a"})
    EXPECT_FALSE(ingest_url(text)) << text;
}

}  // namespace
}  // namespace sonde::agent
