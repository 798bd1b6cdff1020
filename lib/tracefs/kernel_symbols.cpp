#include "sonde/tracefs/kernel_symbols.h"

#include <algorithm>

#include "sonde/base/file.h"
#include "sonde/base/text.h"

namespace sonde::tracefs {

struct KernelSymbols::Table {
  struct Entry {
    uint64_t address;
    std::string_view name;
  };

  std::string text;
  bool of_running_kernel = false, built = false;
  std::vector<Entry> entries;
};

KernelSymbols::KernelSymbols(std::string kallsyms) : table_(std::make_shared<Table>()) {
  table_->text = std::move(kallsyms);
}

KernelSymbols KernelSymbols::of_running_kernel() {
  KernelSymbols symbols;
  symbols.table_->of_running_kernel = true;
  return symbols;
}

const KernelSymbols::Table& KernelSymbols::table() const {
  Table& table = *table_;
  if (std::exchange(table.built, true)) return table;
  if (table.of_running_kernel) table.text = read_file("/proc/kallsyms").value_or("");
  for (std::string_view rest = table.text; !rest.empty();) {
    std::string_view line = take_until(rest, '\n');
    const uint64_t address = parse_integer<uint64_t>(take_until(line, ' '), 16).value_or(0);
    const std::string_view type = take_until(line, ' '), name = take_until(line, '\t');
    if (address != 0 && type != "A" && type != "a" && !name.starts_with('$')) table.entries.push_back({address, name});
  }
  const auto by_address = [](const Table::Entry& a, const Table::Entry& b) { return a.address < b.address; };
  auto& entries = table.entries;
  // The kernel's own come sorted, and the modules' do not.
  const auto unsorted = std::is_sorted_until(entries.begin(), entries.end(), by_address);
  std::stable_sort(unsorted, entries.end(), by_address);
  std::inplace_merge(entries.begin(), unsorted, entries.end(), by_address);
  const auto aliases = [](const Table::Entry& a, const Table::Entry& b) { return a.address == b.address; };
  entries.erase(std::unique(entries.begin(), entries.end(), aliases), entries.end());
  return table;
}

std::optional<KernelSymbol> KernelSymbols::operator()(uint64_t address) const {
  constexpr uint64_t kLargestFunction = 1 << 20;
  const auto& entries = table().entries;
  const auto after =
      std::upper_bound(entries.begin(), entries.end(), address,
                       [](uint64_t wanted, const Table::Entry& entry) { return wanted < entry.address; });
  if (after == entries.begin() || address - after[-1].address > kLargestFunction) return std::nullopt;
  return KernelSymbol{after[-1].name, address - after[-1].address};
}

std::string KernelSymbols::name(uint64_t address) const {
  const auto symbol = (*this)(address);
  return symbol ? std::string(symbol->name) : fmt::format("{:#x}", address);
}

bool KernelSymbols::empty() const { return table().entries.empty(); }

}  // namespace sonde::tracefs
