// The index of a DWARF package.
#include "sonde/base/bytes.h"
#include "sonde/symbols/dwarf_package.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  for (const bool swapped : {false, true}) {
    const auto index = sonde::symbols::PackageIndex::parse(bytes, swapped);
    if (!index) continue;
    // Its ids are among its words.
    for (sonde::ByteReader words(bytes, swapped); !words.at_end();) index->find(words.u64());
  }
  return 0;
}
