// libiberty's own declaration of basename() clashes with glibc's.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include <cerrno>
#include <cstdlib>
#include <memory>

#include "sonde/base/ending.h"
#include "sonde/base/text.h"
#include "sonde/symbols/program_file.h"

namespace sonde::symbols {
namespace {

constexpr std::string_view kOcamlPrefix = "caml";

// A module's name starts with a capital. The runtime's own functions start with "caml_".
bool is_ocaml_name(std::string_view name) {
  if (!name.starts_with(kOcamlPrefix) || name.size() == kOcamlPrefix.size()) return false;
  return name[kOcamlPrefix.size()] >= 'A' && name[kOcamlPrefix.size()] <= 'Z';
}

// "__" stands for a dot, and "$3e" for the character with that code.
std::string demangle_ocaml(std::string_view name) {
  constexpr std::string_view kDot = "__";
  constexpr size_t kCodeDigits = 2;
  std::string text;
  name.remove_prefix(kOcamlPrefix.size());
  while (!name.empty()) {
    const bool may_be_code = name.starts_with('$') && name.size() > kCodeDigits;
    const auto code = may_be_code ? parse_integer<uint8_t>(name.substr(1, kCodeDigits), 16) : std::nullopt;
    if (code) {
      text += static_cast<char>(*code);
      name.remove_prefix(1 + kCodeDigits);
    } else if (name.starts_with(kDot)) {
      text += '.';
      name.remove_prefix(kDot.size());
    } else {
      text += name.front();
      name.remove_prefix(1);
    }
  }
  return text;
}

std::string demangle_with(std::string_view name, int flags) {
  if (is_ocaml_name(name)) return demangle_ocaml(name);
  if (!name.starts_with("_Z") && !name.starts_with("_R")) return std::string(name);
  const std::string bare(name.substr(0, name.find('@')));  // without "@plt", or a version
  errno = 0;
  const std::unique_ptr<char, void (*)(void*)> plain(cplus_demangle(bare.c_str(), flags), std::free);
  if (!plain) {
    end_if_out_of_memory();
    return std::string(name);
  }
  std::string text = plain.get();
  if (name.ends_with("@plt")) text += "@plt";
  return text;
}

}  // namespace

std::string demangle(std::string_view name) { return demangle_with(name, DMGL_AUTO); }

std::string demangle_with_parameters(std::string_view name) {
  return demangle_with(name, DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI);
}

}  // namespace sonde::symbols
