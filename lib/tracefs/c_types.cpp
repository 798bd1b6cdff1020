#include "c_types.h"

#include "sonde/base/text.h"

namespace sonde::tracefs {
namespace {

// u8, __s16, uint32_t, __le64 and the like.
std::optional<IntegerType> sized_type(std::string_view word) {
  if (word.starts_with("__")) word.remove_prefix(2);
  if (word.ends_with("_t")) word.remove_suffix(2);
  for (const std::string_view prefix : {"uint", "int", "u", "s", "le", "be"}) {
    const int bits = word.starts_with(prefix) ? parse_integer<int>(word.substr(prefix.size())).value_or(0) : 0;
    if (bits == 8 || bits == 16 || bits == 32 || bits == 64)
      return IntegerType{static_cast<uint8_t>(bits / 8), prefix == "s" || prefix == "int"};
  }
  return std::nullopt;
}

}  // namespace

std::optional<IntegerType> integer_type(std::string_view name, uint8_t long_size) {
  if (name.find('*') != std::string_view::npos) return IntegerType{long_size, false};
  std::optional<IntegerType> type;
  bool seen_long = false;
  for (const std::string_view word : split(name, ' ')) {
    if (const auto sized = sized_type(word)) return sized;
    if (word == "size_t" || word == "uintptr_t") return IntegerType{long_size, false};
    if (word == "ssize_t") return IntegerType{long_size, true};
    if (word == "loff_t" || word == "ktime_t") return IntegerType{8, true};
    if (word == "gfp_t" || word == "dev_t") return IntegerType{4, false};
    if (word == "bool" || word == "_Bool") return IntegerType{1, false};
    if (word != "int" && word != "signed" && word != "unsigned" && word != "char" && word != "short" &&
        word != "long" && word != "pid_t")
      continue;
    if (!type) type.emplace();
    if (word == "unsigned") type->is_signed = false;
    if (word == "char") type->size = 1;
    if (word == "short") type->size = 2;
    if (word != "long") continue;
    type->size = seen_long ? sizeof(uint64_t) : long_size;
    seen_long = true;
  }
  return type;
}

}  // namespace sonde::tracefs
