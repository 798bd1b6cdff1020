#include "sonde/symbols/jit_formats.h"
#include "sonde/symbols/object_store.h"
#include "sonde/symbols/symbol_index.h"
#include "test_support.h"

namespace sonde::symbols {
namespace {

TEST(SymbolTable, PrefersTheAliasThatPerfShows) {
  SymbolIndex table;
  table.add({0x10, 8, "__libc_malloc"});
  table.add({0x10, 8, "malloc"});
  table.add({0x10, 8, "a_weak_name", Symbol::Binding::kWeak});
  table.add({0x40, 0, "_init"});
  table.add_boundary(0x48);
  table.finish();
  EXPECT_EQ(table.find(0x17)->name, "malloc");
  EXPECT_EQ(table.find(0x47)->name, "_init");
  for (const uint64_t outside : {0xf, 0x18, 0x48}) EXPECT_EQ(table.find(outside), nullptr);
}

TEST(Kallsyms, KeepsModulesApartAndIgnoresHiddenAddresses) {
  constexpr std::string_view kText = "0000 T hidden\r\nff10 T start\r\nff20 r constant\r\nff80 t probe\t[ext4]\r\n";
  SymbolIndex kernel, module;
  add_kallsyms(kText, "", kernel);
  add_kallsyms(kText, "[ext4]", module);
  ASSERT_EQ(kernel.size(), 1U);
  EXPECT_EQ(kernel.at(0).name, "start");
  EXPECT_EQ(module.at(0).name, "probe");
}

TEST(PerfMap, TakesNamesWithSpacesInAnySpelling) {
  const auto functions = parse_perf_map(
      "\xef\xbb\xbf"
      "10 8 JS:*f a.js:1\r\nnonsense\n0x20\t0x4  g\n30 4");
  ASSERT_EQ(functions.size(), 2U);
  EXPECT_EQ(functions[0].name, "JS:*f a.js:1");
  EXPECT_EQ(functions[1].address, 0x20U);
}

TEST(Demangle, KnowsCppAndBothRustSchemes) {
  EXPECT_EQ(demangle("_ZN4demo4workEm"), "demo::work");
  EXPECT_EQ(demangle("_Znwm@plt"), "operator new@plt");
  EXPECT_EQ(demangle("_ZN4core3fmt5write17h0123456789abcdefE"), "core::fmt::write");
  EXPECT_EQ(demangle("_RNvCs1234_7mycrate3foo"), "mycrate::foo");
  EXPECT_EQ(demangle("_Zbroken"), "_Zbroken");
}

TEST(Demangle, KnowsOcaml) {
  EXPECT_EQ(demangle("camlStdlib__List__map_482"), "Stdlib.List.map_482");
  EXPECT_EQ(demangle("camlStdlib__List.map_482"), "Stdlib.List.map_482");
  EXPECT_EQ(demangle("camlLwt__$3e$3e$3d_17"), "Lwt.>>=_17");
  EXPECT_EQ(demangle("camlA__$zz$3"), "A.$zz$3");
  for (const char* name : {"caml", "caml_alloc__shr", "camlidl_malloc"}) EXPECT_EQ(demangle(name), name);
}

}  // namespace
}  // namespace sonde::symbols
