#include <atomic>
#include <random>
#include <thread>

#include "fake_files.h"
#include "jitdump.h"
#include "sonde/symbols/jit_formats.h"

namespace sonde::symbols {
namespace {

using namespace sonde::testing;

using testing::code_load;
using testing::jitdump_header;
using testing::jitdump_record;

std::string code_move(uint64_t time, uint64_t from, uint64_t to, uint64_t size, uint64_t number) {
  return jitdump_record(1, time, {to, from, to, size, number}, "");
}

struct Jit : ::testing::Test {
  static perfdata::Metadata on_the_monotonic_clock() {
    perf_event_attr attr{};
    attr.use_clockid = true;
    attr.clockid = CLOCK_MONOTONIC;
    return {.events = {{attr}}};
  }
  Object& jit() { return *store.object_for(map_of("//anon")); }
  std::string write_map(std::string_view text) { return root.write(jit().path().substr(1), text); }
  std::string write_jitdump(const std::string& records) {
    store.object_for(map_of("/jit-1.dump"));
    return root.write("jit-1.dump", jitdump_header() + records);
  }
  std::string name(uint64_t address, uint64_t time = 0) { return name_at(jit(), jit().offset_at_time(address, time)); }

  TempDir root;
  perfdata::Metadata metadata = on_the_monotonic_clock();
  ObjectStore store{metadata, {.symfs = root.path()}};
};

TEST_F(Jit, AMapsLaterLinesReplaceWhatTheyTouch) {
  write_map("100 40 first\n200 10 other\n120 10 second");
  EXPECT_FALSE(jit().changes_with_time());
  EXPECT_EQ(name(0x125), "second");
  EXPECT_EQ(name(0x100), "");
  EXPECT_EQ(name(0x20f), "other");
  EXPECT_EQ(name(0x210), "");
  for (const uint64_t address : {0x100, 0x125, 0x20f})
    EXPECT_EQ(jit().shown_offset(jit().offset_at_time(address, 0)), address);
}

TEST_F(Jit, AJitdumpNamesAnAddressByTimeInAnyOrder) {
  write_map("100 10 from_the_map\n");
  write_jitdump(code_load({0x100, 0x10, 10, "first"}, 1) + code_load({0x100, 0x10, 20, "second"}, 2) +
                code_move(30, 0x100, 0x500, 0x10, 2));
  EXPECT_EQ(name(0x104, 20), "second");
  EXPECT_EQ(name(0x104, 19), "first");
  EXPECT_EQ(name(0x504, 30), "second");
  EXPECT_EQ(name(0x504, 29), "");
  EXPECT_EQ(name(0x104, 9), "");
  EXPECT_TRUE(jit().changes_with_time());
}

TEST_F(Jit, TimeDoesNotMatterWhereAllWasLoadedBeforeTheFirstSample) {
  metadata.first_sample_time = 20;
  write_jitdump(code_load({0x100, 0x10, 10, "first"}) + code_load({0x100, 0x10, 20, "second"}));
  EXPECT_FALSE(jit().changes_with_time());
  EXPECT_EQ(name(0x100, 25), "second");
}

TEST_F(Jit, TimeDoesNotMatterOnAnotherClock) {
  metadata.events[0].attr.use_clockid = false;
  write_jitdump(code_load({0x100, 0x10, 20, "second"}) + code_load({0x100, 0x10, 10, "first"}));
  EXPECT_FALSE(jit().changes_with_time());
  EXPECT_EQ(name(0x100, 15), "second");
}

TEST_F(Jit, AgreesWithAReplayOfItsLoads) {
  constexpr uint64_t kAddresses = 600, kLoads = 200;
  std::mt19937_64 random(13);
  std::vector<JitFunction> loads;
  std::string records;
  for (uint64_t number = 0; number < kLoads; ++number) {
    const uint64_t size = 1 + random() % (uint64_t{1} << random() % 8);
    loads.push_back({1 + random() % kAddresses, size, 1 + number / 2, std::to_string(number)});
    records += code_load(loads.back());
  }
  write_jitdump(records);
  for (int query = 0; query < 3000; ++query) {
    const uint64_t address = random() % kAddresses;
    const uint64_t time = random() % (kLoads / 2 + 2);
    const JitFunction* holder = nullptr;
    for (const JitFunction& load : loads) {
      if (load.time > time) break;
      if (holder && load.address < holder->address + holder->size && holder->address < load.address + load.size)
        holder = nullptr;
      if (address - load.address < load.size) holder = &load;
    }
    ASSERT_EQ(name(address, time), holder ? holder->name : "") << address << " at " << time;
  }
}

TEST_F(Jit, AMapGrowsAndWhatWasHandedOutStays) {
  const std::string map = write_map("100 10 early\n");
  const uint64_t offset = jit().offset_at_time(0x100, 0);
  const Symbol* early = jit().symbols().find(offset);
  EXPECT_FALSE(store.refresh_growing());

  for (int number = 1; number <= 1000; ++number)
    append_to(map, fmt::format("{:x} 10 late{}\n", 0x100 * number, number));
  EXPECT_EQ(name(0x200), "");
  EXPECT_TRUE(store.refresh_growing());
  EXPECT_EQ(name(0x200), "late2");
  EXPECT_EQ(name(0x100), "late1");
  EXPECT_EQ(jit().symbols().find(offset), early);
  EXPECT_EQ(early->name, "early");
  EXPECT_FALSE(store.refresh_growing());
}

TEST_F(Jit, ALiveReaderWaitsForTheEndOfALine) {
  store.refresh_growing();
  const std::string map = write_map("100 10 half");
  EXPECT_EQ(name(0x100), "");
  append_to(map, "_and_whole\n");
  EXPECT_TRUE(store.refresh_growing());
  EXPECT_EQ(name(0x100), "half_and_whole");
}

TEST_F(Jit, FindsAMapThatAppearsAfterTheFirstSample) {
  EXPECT_EQ(name(0x100), "");
  EXPECT_TRUE(contains(jit().problem().message, "generated code"));
  write_map("100 10 at_last\n");
  EXPECT_TRUE(store.refresh_growing());
  EXPECT_EQ(name(0x100), "at_last");
  EXPECT_TRUE(contains(jit().problem().message, "did not list"));
}

TEST_F(Jit, ReadsOnlyTheNewTail) {
  std::string filler;
  for (int number = 0; number < 100; ++number) filler += fmt::format("{:x} 1 filler\n", 0x1000 + number);
  write_map("100 10 seen\n" + filler);
  EXPECT_EQ(name(0x100), "seen");
  write_map("100 10 lost\n" + filler + "200 10 tail\n");
  EXPECT_TRUE(store.refresh_growing());
  EXPECT_EQ(name(0x200), "tail");
  EXPECT_EQ(name(0x100), "seen");
}

TEST_F(Jit, AMapThatIsWrittenAnewIsReadAnew) {
  write_map("100 10 stays\n200 10 goes\n");
  const uint64_t stays = jit().offset_at_time(0x100, 0);
  write_map("200 10 comes\n300 10 more\n100 10 stays\n");
  EXPECT_TRUE(store.refresh_growing());
  EXPECT_EQ(name(0x200), "comes");
  EXPECT_EQ(jit().offset_at_time(0x100, 0), stays);
}

TEST_F(Jit, AJitdumpGrowsByWholeRecords) {
  const std::string dump = write_jitdump(code_load({0x100, 0x10, 10, "first"}, 1));
  EXPECT_EQ(name(0x100, 50), "first");
  const std::string more = code_move(20, 0x100, 0x300, 0x10, 1);
  for (const char byte : more) {
    EXPECT_FALSE(store.refresh_growing());
    append_to(dump, {&byte, 1});
  }
  EXPECT_TRUE(store.refresh_growing());
  EXPECT_EQ(name(0x300, 50), "first");
}

TEST_F(Jit, NamesStayWhenTheFileGoes) {
  const std::string map = write_map("100 10 kept\n");
  EXPECT_EQ(name(0x100), "kept");
  std::filesystem::remove(map);
  EXPECT_FALSE(store.refresh_growing());
  EXPECT_EQ(name(0x100), "kept");
}

TEST_F(Jit, IsEvictedWithItsProcessAndNoSooner) {
  write_jitdump(code_load({0x100, 0x10, 0, "dumped"}));
  auto marker = store.object_for(map_of("/jit-1.dump"))->shared_from_this();
  store.evict_unused();
  EXPECT_EQ(name(0x100), "dumped");
  marker.reset();
  store.evict_unused();  // the marker
  store.evict_unused();  // and what it held
  EXPECT_EQ(store.size(), 0U);
}

TEST_F(Jit, GrowsWhileOtherThreadsRead) {
  constexpr uint64_t kFunctions = 100;
  const std::string map = write_map("");
  const auto object = jit().shared_from_this();
  std::vector<std::jthread> readers;
  readers.reserve(4);
  for (int thread = 0; thread < 4; ++thread) {
    readers.emplace_back([&] {
      for (uint64_t number = 1; number <= kFunctions; ++number) {
        std::string found = name_at(*object, object->offset_at_time(number, 0));
        while (found.empty()) {
          std::this_thread::yield();
          found = name_at(*object, object->offset_at_time(number, 0));
        }
        EXPECT_EQ(found, std::to_string(number));
      }
    });
  }
  store.refresh_growing();
  for (uint64_t number = 1; number <= kFunctions; ++number) {
    append_to(map, fmt::format("{0:x} 1 {0}\n", number));
    store.refresh_growing();
  }
}

TEST(Jitdump, KeepsWhatPrecedesDamage) {
  const std::string too_short(32, '\0');
  const std::string bytes = jitdump_header() + code_load({1, 1, 1, "whole"}) + too_short + code_load({2, 1, 1, "lost"});
  std::vector<JitFunction> functions;
  EXPECT_EQ(JitdumpParser().parse(bytes, functions), bytes.size());
  ASSERT_EQ(functions.size(), 1U);
  EXPECT_EQ(functions[0].name, "whole");
}

}  // namespace
}  // namespace sonde::symbols
