#include "sonde/symbols/go_table.h"

#include "go_program.h"
#include "sonde/base/file.h"
#include "test_support.h"

namespace sonde::symbols {
namespace {

// In the layout of Go 1.20: main.work at 0x1000, which pushes 24 bytes after its first 4, and a root at 0x1020.
std::string small_go_table() { return read_file("tests/fuzz/inputs/go_table/small").take(); }

TEST(GoTable, GivesNamesLinesAndFrameSizes) {
  const auto file = ElfFile::from_memory(testing::go_program(small_go_table()), "app").take();
  const std::unique_ptr<GoTable> table = GoTable::of(*file);
  ASSERT_TRUE(table);
  const GoTable::Function work = table->function_at(0x101f).value();
  EXPECT_EQ(work.name, "main.work");
  EXPECT_FALSE(work.is_outermost);
  EXPECT_EQ(table->frame_size(work, 0x1003), 0);
  EXPECT_EQ(table->frame_size(work, 0x1004), 24);
  EXPECT_EQ(table->location(work, 0x1004).file, "main.go");
  EXPECT_EQ(table->location(work, 0x1004).line, 8U);
  EXPECT_TRUE(table->function_at(0x1020).value().is_outermost);
  EXPECT_FALSE(table->function_at(0xfff));
  EXPECT_FALSE(table->function_at(0x1030));
}

TEST(GoTable, IsNotReadInALayoutThatWeDoNotKnow) {
  std::string table = small_go_table();
  table[0] = '\xf7';
  EXPECT_FALSE(GoTable::of(*ElfFile::from_memory(testing::go_program(table), "app").take()));
}

}  // namespace
}  // namespace sonde::symbols
