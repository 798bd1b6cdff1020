#include "sonde/symbols/symbol_index.h"

#include <map>
#include <random>

#include "test_support.h"

namespace sonde::symbols {
namespace {

TEST(SymbolIndex, LooksPastAnEntryPointInsideAFunction) {
  SymbolIndex index;
  index.add({0x100, 0x100, "outer"});
  index.add({0x120, 0x10, "inner"});
  index.add({0x120, 0x10, "_inner"});
  index.finish();
  EXPECT_EQ(index.find(0x12f)->name, "inner");
  EXPECT_EQ(index.find(0x130)->name, "outer");
}

TEST(SymbolIndex, TheLastOfTheAliasesWithoutASizeWins) {
  SymbolIndex index;
  index.add({0x200, 0, "next"});
  index.add({0x100, 0, "first_and_longer"});
  index.add({0x100, 0, "_last", Symbol::Binding::kLocal});
  index.finish();
  EXPECT_EQ(index.find(0x1ff)->name, "_last");
}

TEST(SymbolIndex, AnAliasWithASizeWinsOverAnyWithout) {
  SymbolIndex index;
  index.add({0x100, 0x10, "function", Symbol::Binding::kLocal});
  index.add({0x100, 0, "global_label"});
  index.finish();
  EXPECT_EQ(index.find(0x10f)->name, "function");
  EXPECT_EQ(index.find(0x110), nullptr);
  EXPECT_EQ(index.starting_at(0x100).size(), 2U);
  EXPECT_TRUE(index.starting_at(0x101).empty());
}

TEST(SymbolIndex, AStubDoesNotEndTheSymbolAroundIt) {
  SymbolIndex index;
  index.add({0x100, 0, "label"});
  index.add({0x200, 0, "next"});
  index.finish();
  const auto stub = [](uint32_t) { return Symbol{0x110, 0x10, "puts@plt"}; };
  index.add(0x110, index.add_source(stub, /*stubs=*/true), 0);
  index.finish();
  EXPECT_EQ(index.find(0x11f)->name, "puts@plt");
  EXPECT_EQ(index.find(0x120)->name, "label");
}

TEST(SymbolIndex, ReadsOnlyTheSymbolsThatAreHit) {
  std::vector<uint32_t> read;
  SymbolIndex index;
  const SymbolIndex::SourceId source = index.add_source([&](uint32_t number) {
    read.push_back(number);
    return Symbol{number, 1, "f"};
  });
  for (uint32_t number = 1000; number > 0; --number) index.add(number, source, number);
  index.finish();
  const Symbol* first = index.find(7);
  EXPECT_EQ(index.find(7), first);
  EXPECT_EQ(read, std::vector<uint32_t>{7});
}

TEST(SymbolIndex, FindsEverySymbolHoweverTheyAreSpread) {
  std::mt19937_64 random(13);
  for (const size_t count : {0, 1, 2, 3, 40, 1000}) {
    SymbolIndex index;
    std::map<uint64_t, uint64_t> sizes;
    while (sizes.size() < count) {
      const uint64_t address = (random() >> random() % 64) / 16 * 16;
      const uint64_t size = 1 + random() % 15;
      if (sizes.emplace(address, size).second) index.add({address, size, "f"});
    }
    index.finish();
    for (const auto& [address, size] : sizes) {
      ASSERT_NE(index.find(address + size - 1), nullptr);
      EXPECT_EQ(index.find(address + size - 1)->address, address);
      EXPECT_EQ(index.find(address + size), nullptr);
    }
    EXPECT_EQ(index.find(UINT64_MAX), nullptr);
  }
}

}  // namespace
}  // namespace sonde::symbols
