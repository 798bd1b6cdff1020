#include "sonde/symbols/build_id_cache.h"

#include <fcntl.h>

#include <chrono>

#include "fake_files.h"
#include "sonde/base/text.h"

namespace sonde::symbols {
namespace {

using namespace sonde::testing;

struct Cache : ::testing::Test {
  ~Cache() override { ::unsetenv("SONDE_CACHE_SIZE"); }
  Result<BuildIdCache> open(const char* size) const {
    ::setenv("SONDE_CACHE_SIZE", size, 1);
    return BuildIdCache::open(folder.path());
  }
  void set_last_use(const std::string& id, int hours_ago) const {
    std::filesystem::last_write_time(folder.path() + "/.sonde/" + to_hex(id),
                                     std::filesystem::file_time_type::clock::now() - std::chrono::hours(hours_ago));
  }

  TempDir folder;
};

TEST_F(Cache, IsLaidOutAsPerfs) {
  const UniqueFd file = must(open_file(folder.write("original", "contents"), O_RDONLY));
  must(must(open("1K")).add_file("\xab\xcd\xef", "/usr/bin/app", "elf", file.get()));
  EXPECT_EQ(must(read_file(folder.path() + "/.build-id/ab/cdef/elf")), "contents");
  EXPECT_EQ(must(list_directory(folder.path() + "/usr/bin/app/abcdef")), std::vector<std::string>{"elf"});
}

TEST_F(Cache, APathCannotLeadOutOfIt) {
  must(must(open("1K")).add_bytes("\xab\xcd", "/../app", "elf", "contents"));
  EXPECT_TRUE(path_exists(folder.path() + "/_/app/abcd/elf"));
}

TEST_F(Cache, DropsItsLeastRecentlyUsedAndNoneOfPerfs) {
  const std::string perfs = folder.write(build_id_link(id_of('p')) + "/elf", std::string(1000, 'p'));
  BuildIdCache cache = must(open("250"));
  for (const char name : {'a', 'b', 'c'}) {
    must(cache.add_bytes(id_of(name), "/app", "elf", std::string(100, name)));
    set_last_use(id_of(name), 'd' - name);
  }
  EXPECT_TRUE(cache.contains(id_of('a'), "elf"));  // which is a use
  must(cache.trim());
  EXPECT_TRUE(cache.contains(id_of('a'), "elf"));
  EXPECT_FALSE(cache.contains(id_of('b'), "elf"));
  EXPECT_TRUE(cache.contains(id_of('c'), "elf"));
  EXPECT_TRUE(path_exists(perfs));
}

TEST_F(Cache, TakesNoFileLargerThanItself) {
  BuildIdCache cache = must(open("10"));
  must(cache.add_bytes(id_of('a'), "/app", "elf", "more than ten bytes"));
  EXPECT_FALSE(cache.contains(id_of('a'), "elf"));
}

TEST_F(Cache, NamesASettingThatIsWrong) {
  EXPECT_TRUE(contains(failure(open("plenty")), "SONDE_CACHE_SIZE"));
  EXPECT_TRUE(contains(failure(BuildIdCache::open("")), "PERF_BUILDID_DIR"));
}

}  // namespace
}  // namespace sonde::symbols
