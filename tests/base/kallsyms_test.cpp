#include "sonde/base/kallsyms.h"

#include "test_support.h"

namespace sonde {
namespace {

constexpr std::string_view kKallsyms =
    "0000000000000000 A fixed_percpu_data\n"
    "ffffffff81000000 T _text\r\n"
    "ffffffff81000010 t $x\n"
    "garbage\n"
    "ffffffff81000020 T\n"
    "ffffffffc0001000 t ext4_read\t[ext4]\r\n"
    "ffffffffc0002000 W jbd2_start [jbd2]";

std::string described(const KallsymsEntry& entry) {
  return fmt::format("{:x}/{}/{}/{};", entry.address, entry.type, entry.name, entry.module);
}

TEST(Kallsyms, GivesOnlyRealSymbols) {
  std::string seen;
  for_each_kallsyms_entry(kKallsyms, [&](const KallsymsEntry& entry) { seen += described(entry); });
  EXPECT_EQ(seen,
            "ffffffff81000000/T/_text/;ffffffffc0001000/t/ext4_read/[ext4];ffffffffc0002000/W/jbd2_start/[jbd2];");
}

TEST(Kallsyms, ChoosesTheKernelOrOneModule) {
  const auto names_in = [](std::string_view module) {
    std::string names;
    for_each_kallsyms_entry(kKallsyms, module, [&](const KallsymsEntry& entry) { names += entry.name; });
    return names;
  };
  EXPECT_EQ(names_in(""), "_text");
  EXPECT_EQ(names_in("[ext4]"), "ext4_read");
  EXPECT_EQ(names_in("[xfs]"), "");
}

TEST(Kallsyms, TakesStextOnlyWhereThereIsNoText) {
  const testing::TempDir folder;
  const auto start_in = [&](std::string_view text) { return read_kernel_text_start(folder.write("kallsyms", text)); };
  EXPECT_EQ(start_in("f0 T _stext\nf0 T startup\nf0 T _text\nf8 T next\n"), (KernelTextStart{0xf0, "_text"}));
  EXPECT_EQ(start_in("f0 T _stext\nf0 t $x\nf0 T startup\nf8 T next\n"), (KernelTextStart{0xf0, "_stext"}));
  EXPECT_EQ(start_in("f0 T _stext\n"), (KernelTextStart{0xf0, "_stext"}));
  EXPECT_EQ(start_in("00 T _stext\n00 T next\n"), std::nullopt);
}

TEST(Kallsyms, FindsTheTextWhereverAReadEnds) {
  const testing::TempDir folder;
  for (size_t padding = 970; padding < 1010; ++padding) {
    const std::string text = fmt::format("1 T {}_text\nffffffff81000000 T _text\n", std::string(padding, 'x'));
    EXPECT_EQ(read_kernel_text_start(folder.write("kallsyms", text)), (KernelTextStart{0xffffffff81000000, "_text"}))
        << padding;
  }
  EXPECT_EQ(read_kernel_text_start(folder.write("hidden", "0000000000000000 T _text\n")), std::nullopt);
  EXPECT_EQ(read_kernel_text_start(folder.path() + "/absent"), std::nullopt);
}

}  // namespace
}  // namespace sonde
