// libiberty's own declaration of basename() clashes with glibc's.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include <cstdlib>
#include <memory>

#include "sonde/symbols/symbol_table.h"

namespace sonde::symbols {

std::string demangle(std::string_view name) {
  if (!name.starts_with("_Z") && !name.starts_with("_R")) return std::string(name);
  const std::string bare(name.substr(0, name.find('@')));  // without "@plt", or a version
  const std::unique_ptr<char, void (*)(void*)> plain(cplus_demangle(bare.c_str(), DMGL_AUTO), std::free);
  if (!plain) return std::string(name);
  std::string text = plain.get();
  if (name.ends_with("@plt")) text += "@plt";
  return text;
}

}  // namespace sonde::symbols
