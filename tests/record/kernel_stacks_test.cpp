#include "sonde/record/kernel_stacks.h"

#include "test_support.h"

namespace sonde::record {
namespace {

TEST(KernelStacks, TurnsNamesBackIntoAddresses) {
  const std::string kallsyms = "1000 T do_wait\n2000 t twin\n3000 t twin\n4000 t do_wait\t[nfs]\n";
  const std::string stacks[] = {"[<0>] do_wait+0x20/0x80 [nfs]\n[<0>] twin+0x900/0xa00\n[<0>] do_wait+0x5e/0x90\n",
                                "[<0>] do_wait+0x1/0x90\n[<0>] unlisted+0x1/0x2\n[<0>] do_wait+0x2/0x90\n",
                                "[<0>] 0x0\n", ""};
  const std::vector<std::vector<uint64_t>> wanted{{0x4020, 0x3001, 0x105e}, {0x1001}, {}, {}};
  EXPECT_EQ(kernel_stack_addresses(stacks, kallsyms), wanted);
}

}  // namespace
}  // namespace sonde::record
