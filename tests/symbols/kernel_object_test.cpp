#include <thread>

#include "fake_files.h"
#include "sonde/symbols/build_id_cache.h"

namespace sonde::symbols {
namespace {

using namespace sonde::testing;

constexpr std::string_view kKallsyms =
    "ffff1000 T _text\n"
    "ffff1100 t schedule\n"
    "ffff1200 T _etext\n"
    "ffffa000 t ext4_open\t[ext4]\n"
    "ffffb000 t xfs_open\t[xfs]\n"
    "ffffa080 t ext4_close\t[ext4]\n";

struct Kernel : ::testing::Test {
  ObjectStore& store() {
    if (!made) made.emplace(metadata, options);
    return *made;
  }
  Object& kernel(uint64_t text = 0xffff1000) {
    return *store().object_for({.start = text, .file_offset = text, .path = "[kernel.kallsyms]_text", .kernel = true});
  }
  Object& module(std::string_view path, uint64_t start) {
    return *store().object_for({.start = start, .length = 0x100, .path = path, .kernel = true});
  }

  TempDir folder;
  perfdata::Metadata metadata{.build_ids = {{"[kernel.kallsyms]", id_of('k'), PERF_RECORD_MISC_KERNEL}}};
  SearchOptions options{.cache = folder.path() + "/cache", .kallsyms = folder.write("kallsyms", kKallsyms)};
  std::optional<ObjectStore> made;
};

TEST_F(Kernel, FollowsABootThatMovedIt) { EXPECT_EQ(name_at(kernel(0xffff5000), 0xffff5110), "schedule"); }

TEST_F(Kernel, ModulesHaveTheirOwnSymbolsUpToTheirEnd) {
  kernel();
  Object& ext4 = module("/lib/modules/ext4.ko.xz", 0xffffa000);
  EXPECT_EQ(ext4.name(), "[ext4]");
  EXPECT_EQ(name_at(ext4, 0xffffa07f), "ext4_open");
  EXPECT_EQ(name_at(ext4, 0xffffa0ff), "ext4_close");
  EXPECT_EQ(name_at(ext4, 0xffffa100), "");
  EXPECT_EQ(name_at(ext4, 0xffffb000), "");
  EXPECT_EQ(name_at(kernel(), 0xffffa000), "");
}

TEST_F(Kernel, AModuleThatHasMovedGetsNoNames) {
  kernel();
  Object& xfs = module("[xfs]", 0xffffb010);
  EXPECT_EQ(name_at(xfs, 0xffffb020), "");
  EXPECT_TRUE(contains(xfs.problem().message, "unloaded or moved"));
}

TEST_F(Kernel, AnotherKernelIsNamedOnlyFromTheCache) {
  options.kallsyms = "";
  EXPECT_EQ(name_at(kernel(), 0xffff1100), "");
  EXPECT_TRUE(contains(kernel().problem().message, "another kernel"));
  made.reset();
  must(must(BuildIdCache::open(options.cache)).add_bytes(id_of('k'), "[kernel.kallsyms]", "kallsyms", kKallsyms));
  EXPECT_EQ(name_at(kernel(), 0xffff1100), "schedule");
}

TEST_F(Kernel, SaysWhenAddressesAreHidden) {
  folder.write("kallsyms", "0000000000000000 T _text\n");
  EXPECT_TRUE(contains(kernel().problem().message, "kptr_restrict"));
}

TEST_F(Kernel, SaysWhyTheGivenKallsymsCannotBeRead) {
  options.kallsyms += ".missing";
  EXPECT_TRUE(contains(kernel().problem().message, options.kallsyms));
}

TEST_F(Kernel, TakesAVmlinuxOnlyIfItIsTheRecordedOne) {
  options.vmlinux = folder.write("vmlinux", elf_with({"_text", "from_vmlinux"}, id_of('k')));
  EXPECT_EQ(kernel().name(), "[kernel.vmlinux]");
  EXPECT_EQ(name_at(kernel(), 0xffff1000 + kFunctionSize), "from_vmlinux");
  made.reset();
  folder.write("vmlinux", elf_with({"_text", "from_vmlinux"}, id_of('x')));
  EXPECT_EQ(name_at(kernel(), 0xffff1100), "schedule");
  EXPECT_TRUE(contains(kernel().problem().message, "not the recorded kernel"));
}

TEST_F(Kernel, ItAndItsModulesLoadOnManyThreadsAtOnce) {
  store().prefetch_kernel_symbols();
  const std::tuple<Object*, uint64_t, const char*> cases[] = {{&kernel(), 0xffff1100, "schedule"},
                                                              {&module("[ext4]", 0xffffa000), 0xffffa000, "ext4_open"},
                                                              {&module("[xfs]", 0xffffb000), 0xffffb000, "xfs_open"}};
  const size_t thread_count = 3 * std::size(cases);
  std::vector<std::jthread> threads;
  threads.reserve(thread_count);
  for (size_t thread = 0; thread < thread_count; ++thread) {
    threads.emplace_back([&, thread] {
      const auto [object, address, name] = cases[thread % std::size(cases)];
      EXPECT_EQ(name_at(*object, address), name);
    });
  }
}

}  // namespace
}  // namespace sonde::symbols
