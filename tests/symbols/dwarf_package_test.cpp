#include "sonde/symbols/dwarf_package.h"

#include "sonde/base/bytes.h"
#include "test_support.h"

namespace sonde::symbols {
namespace {

using testing::must;

// Both want slot 1. The second steps on by 3, to slot 0.
constexpr uint64_t kFirstUnit = 0x0000'0000'0000'0001, kSecondUnit = 0x0000'0002'0000'0005;

std::string package_index(uint16_t version, bool swapped) {
  std::string bytes;
  const auto add = [&]<typename Item>(std::initializer_list<Item> items) {
    for (const Item item : items) append_bytes(bytes, swapped ? byte_swap(item) : item);
  };
  if (version == 5)
    add({version, uint16_t{0}});
  else
    add({uint32_t{version}});
  add({3U, 2U, 4U});  // columns, units and slots
  add({kSecondUnit, kFirstUnit, uint64_t{0}, uint64_t{0}});
  add({2U, 1U, 0U, 0U});
  add({3U, 1U, 8U});  // abbreviations, entries, and ranges or macros
  add({0U, 0U, 0U, 10U, 20U, 30U});
  add({10U, 20U, 30U, 11U, 21U, 31U});
  return bytes;
}

TEST(PackageIndex, FindsUnitsThatCollideInEitherVersionAndByteOrder) {
  for (const uint16_t version : {2, 5}) {
    for (const bool swapped : {false, true}) {
      const std::string bytes = package_index(version, swapped);
      const PackageIndex index = must(PackageIndex::parse(bytes, swapped));
      EXPECT_EQ(index.find(kFirstUnit).value().info.size, 20U);
      const PackageIndex::Parts parts = index.find(kSecondUnit).value();
      EXPECT_EQ(parts.abbreviations.offset, 10U);
      EXPECT_EQ(parts.info.offset, 20U);
      EXPECT_EQ(parts.info.size, 21U);
      EXPECT_EQ(parts.range_lists.size, version == 5 ? 31U : 0U);
      EXPECT_FALSE(index.find(9));
    }
  }
}

TEST(PackageIndex, RefusesAnotherVersionAndEveryCut) {
  EXPECT_FALSE(PackageIndex::parse(package_index(3, false), false));
  const std::string bytes = package_index(5, false);
  for (size_t size = 0; size < bytes.size(); ++size)
    EXPECT_FALSE(PackageIndex::parse(std::string_view(bytes).substr(0, size), false)) << size;
}

}  // namespace
}  // namespace sonde::symbols
