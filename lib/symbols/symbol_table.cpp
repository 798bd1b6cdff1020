#include "sonde/symbols/symbol_table.h"

// libiberty's own declaration of basename() clashes with glibc's.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "sonde/base/bytes.h"

namespace sonde::symbols {
namespace {

// Of two names for one address: sized, then global, then fewer leading underscores, then longer.
bool is_better_alias(const Symbol& candidate, const Symbol& incumbent) {
  if ((candidate.size > 0) != (incumbent.size > 0)) return candidate.size > 0;
  if (candidate.binding != incumbent.binding) return candidate.binding > incumbent.binding;
  const std::string a = demangle(candidate.name), b = demangle(incumbent.name);
  const size_t underscores_a = a.find_first_not_of('_'), underscores_b = b.find_first_not_of('_');
  return underscores_a != underscores_b ? underscores_a < underscores_b : a.size() > b.size();
}

}  // namespace

void SymbolTable::finish() {
  const auto by_address = [](const Symbol& a, const Symbol& b) { return a.address < b.address; };
  if (!std::is_sorted(symbols_.begin(), symbols_.end(), by_address))
    std::stable_sort(symbols_.begin(), symbols_.end(), by_address);
  std::sort(boundaries_.begin(), boundaries_.end());
  constexpr uint64_t kPage = 4096;
  size_t kept = 0;
  for (size_t i = 0; i < symbols_.size(); ++i) {
    Symbol symbol = symbols_[i];
    if (symbol.size == 0) {
      const uint64_t next = i + 1 < symbols_.size() ? symbols_[i + 1].address : align_up(symbol.address, kPage) + kPage;
      const auto boundary = std::upper_bound(boundaries_.begin(), boundaries_.end(), symbol.address);
      symbol.size = std::min(next, boundary == boundaries_.end() ? next : *boundary) - symbol.address;
    }
    if (kept == 0 || symbols_[kept - 1].address != symbol.address)
      symbols_[kept++] = symbol;
    else if (is_better_alias(symbol, symbols_[kept - 1]))
      symbols_[kept - 1] = symbol;
  }
  symbols_.resize(kept);
}

const Symbol* SymbolTable::find(uint64_t address) const {
  auto after = std::upper_bound(symbols_.begin(), symbols_.end(), address,
                                [](uint64_t wanted, const Symbol& symbol) { return wanted < symbol.address; });
  // Assembly puts entry points inside other functions, so the nearest symbol may have ended where an earlier has not.
  for (int tries = 0; tries < 4 && after != symbols_.begin(); ++tries)
    if (--after; address - after->address < after->size) return &*after;
  return nullptr;
}

std::string demangle(std::string_view name) {
  std::string text(name);
  if (!name.starts_with("_Z") && !name.starts_with("_R")) return text;
  const size_t at = name.find('@');  // "@plt", or a version
  const std::unique_ptr<char, void (*)(void*)> plain(cplus_demangle(text.substr(0, at).c_str(), DMGL_AUTO), std::free);
  if (!plain) return text;
  return plain.get() + (name.ends_with("@plt") ? std::string("@plt") : "");
}

}  // namespace sonde::symbols
