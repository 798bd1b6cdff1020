#include "sonde/bpf/generated_code.h"

#include "test_support.h"

namespace sonde::bpf {
namespace {

TEST(GeneratedCode, HasItsKnownSizeOrElseEndsAtTheNextOrAfterAPage) {
  constexpr std::string_view kKallsyms =
      "1000 T schedule\n2000 t probe\t[ext4]\n9000 t ftrace_trampoline\t[__builtin__ftrace]\n"
      "5100 t bpf_prog_ab_filter\t[bpf]\n5000 t bpf_trampoline_7\t[bpf]\n0000 t hidden\t[bpf]\n";
  const std::vector<GeneratedCode> expected = {{0x5000, 0x100, true, "bpf_trampoline_7"},
                                               {0x5100, 0x2000, true, "bpf_prog_ab_filter"},
                                               {0x9000, 0x1000, false, "ftrace_trampoline"}};
  EXPECT_EQ(generated_code_in(kKallsyms, {{0x5100, 0x2000}}), expected);
}

}  // namespace
}  // namespace sonde::bpf
