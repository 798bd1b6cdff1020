#include "sonde/tracefs/kernel_symbols.h"

#include <algorithm>

#include "sonde/base/file.h"
#include "sonde/base/kallsyms.h"

namespace sonde::tracefs {

struct KernelSymbols::Table {
  struct Entry {
    uint64_t address;
    std::string_view name;
  };

  std::string text;
  bool of_running_kernel = false, built = false;
  std::optional<Error> unreadable;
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
  if (table.built) return table;
  table.built = true;
  if (table.of_running_kernel) {
    auto text = read_file(kKallsymsPath);
    if (text)
      table.text = text.take();
    else
      table.unreadable = text.take_error();
  }
  for_each_kallsyms_entry(table.text, [&table](const KallsymsEntry& entry) {
    const bool is_absolute = entry.type == 'A' || entry.type == 'a';
    if (!is_absolute) table.entries.push_back({entry.address, entry.name});
  });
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

std::vector<Notice> KernelSymbols::problems() const {
  const Table& built = table();
  if (built.unreadable) return {{"functions appear as numbers: " + built.unreadable->message}};
  if (!built.entries.empty()) return {};
  return {{"kernel addresses are hidden, so functions appear as numbers", "run: sysctl kernel.kptr_restrict=1"}};
}

}  // namespace sonde::tracefs
