#include "sonde/symbols/symbol_index.h"

#include <algorithm>
#include <array>
#include <bit>
#include <new>
#include <numeric>
#include <span>

#include "sonde/base/bytes.h"
#include "sonde/symbols/function_bounds.h"

namespace sonde::symbols {
namespace {

constexpr SymbolIndex::SourceId kListedSource = 0;
// Assembly puts entry points inside other functions, so the nearest symbol may have ended where an earlier has not.
constexpr int kSymbolsTried = 4;
// The last symbol, if it has no size, reaches to the end of the page after its own.
constexpr uint64_t kLastSymbolPage = 4096;

// Of two names for one address: sized, then global, then fewer leading underscores, then longer.
bool is_better_alias(const Symbol& candidate, const Symbol& incumbent) {
  if ((candidate.size > 0) != (incumbent.size > 0)) return candidate.size > 0;
  if (candidate.binding != incumbent.binding) return candidate.binding > incumbent.binding;
  const std::string a = demangle(candidate.name);
  const std::string b = demangle(incumbent.name);
  const size_t underscores_a = a.find_first_not_of('_');
  const size_t underscores_b = b.find_first_not_of('_');
  return underscores_a != underscores_b ? underscores_a < underscores_b : a.size() > b.size();
}

// A stable radix sort by address, lowest digit first, over only the bits in which the addresses differ.
template <typename Entry>
void radix_sort(std::span<Entry> entries) {
  constexpr unsigned kDigitBits = 11;
  constexpr size_t kDigitValues = size_t{1} << kDigitBits;
  uint64_t differing = 0;
  for (const Entry& entry : entries) differing |= entry.address ^ entries.front().address;

  const auto spare = std::make_unique_for_overwrite<Entry[]>(entries.size());
  std::span<Entry> from = entries;
  std::span<Entry> to(spare.get(), entries.size());
  const unsigned end_bit = std::bit_width(differing);
  for (unsigned shift = std::countr_zero(differing); shift < end_bit; shift += kDigitBits) {
    const auto digit_of = [shift](const Entry& entry) { return (entry.address >> shift) % kDigitValues; };
    std::array<size_t, kDigitValues> counts{};
    for (const Entry& entry : from) ++counts[digit_of(entry)];
    std::array<Entry*, kDigitValues> places;
    Entry* next_free = to.data();
    for (size_t digit = 0; digit < kDigitValues; ++digit) {
      places[digit] = next_free;
      next_free += counts[digit];
    }
    for (const Entry& entry : from) {
      Entry*& place = places[digit_of(entry)];
      *place = entry;
      ++place;
    }
    std::swap(from, to);
  }
  if (from.data() != entries.data()) std::copy(from.begin(), from.end(), entries.begin());
}

}  // namespace

SymbolIndex::SymbolIndex() {
  add_source([this](uint32_t reference) { return listed_[reference]; });
}

SymbolIndex::SourceId SymbolIndex::add_source(Source source, bool stubs) {
  sources_.push_back({std::move(source), stubs});
  return sources_.size() - 1;
}

void SymbolIndex::add(const Symbol& symbol) {
  add(symbol.address, kListedSource, listed_.size());
  listed_.push_back(symbol);
}

void SymbolIndex::sort_new_entries() {
  const auto by_address = [](const Entry& a, const Entry& b) { return a.address < b.address; };
  const auto first_new = entries_.begin() + sorted_count_;
  if (!std::is_sorted(first_new, entries_.end(), by_address)) radix_sort(std::span(first_new, entries_.end()));
  std::inplace_merge(entries_.begin(), first_new, entries_.end(), by_address);
  sorted_count_ = entries_.size();
}

size_t SymbolIndex::bucket_of(uint64_t address) const {
  if (address < first_bucket_address_) return 0;
  return std::min<uint64_t>((address - first_bucket_address_) >> bucket_bits_, bucket_starts_.size() - 2);
}

void SymbolIndex::make_buckets() {
  if (entries_.empty()) return;
  // The entries at both ends have no say in the size, since a few can lie far off, like the kernel's per-CPU variables.
  constexpr size_t kEntriesPerBucket = 4, kEntriesPerOutlier = 32;
  const size_t outliers = entries_.size() / kEntriesPerOutlier;
  first_bucket_address_ = entries_[outliers].address;
  const uint64_t span = entries_[entries_.size() - 1 - outliers].address - first_bucket_address_;
  const size_t most_buckets = entries_.size() / kEntriesPerBucket + 2;
  bucket_bits_ = std::bit_width(span / most_buckets);

  bucket_starts_.assign((span >> bucket_bits_) + 2, 0);
  for (const Entry& entry : entries_) ++bucket_starts_[bucket_of(entry.address) + 1];
  std::partial_sum(bucket_starts_.begin(), bucket_starts_.end(), bucket_starts_.begin());
}

void SymbolIndex::finish() {
  sort_new_entries();
  make_buckets();
  std::sort(boundaries_.begin(), boundaries_.end());
  found_.clear();
  // calloc leaves a large block untouched, so only the pages whose slots are used cost anything.
  slots_.reset(static_cast<const Symbol**>(std::calloc(entries_.size() + 1, sizeof(void*))));
  if (!slots_) throw std::bad_alloc();
}

// How many entries are at or below the address.
size_t SymbolIndex::count_up_to(uint64_t address) const {
  const size_t bucket = bucket_of(address);
  const auto after =
      std::partition_point(entries_.begin() + bucket_starts_[bucket], entries_.begin() + bucket_starts_[bucket + 1],
                           [address](const Entry& entry) { return entry.address <= address; });
  return after - entries_.begin();
}

size_t SymbolIndex::first_alias(size_t index) const {
  const uint64_t address = entries_[index].address;
  if (index == 0 || entries_[index - 1].address != address) return index;
  return address == 0 ? 0 : count_up_to(address - 1);
}

// `index` is the last of its aliases.
uint64_t SymbolIndex::size_up_to_next(size_t index) const {
  const uint64_t address = entries_[index].address;
  const auto sorted_end = entries_.begin() + sorted_count_;
  const auto next = std::find_if(entries_.begin() + index + 1, sorted_end,
                                 [this](const Entry& entry) { return !sources_[entry.source].stubs; });
  uint64_t end = next != sorted_end ? next->address : align_up(address, kLastSymbolPage) + kLastSymbolPage;
  const auto boundary = std::upper_bound(boundaries_.begin(), boundaries_.end(), address);
  if (boundary != boundaries_.end()) end = std::min(end, *boundary);
  if (bounds_) {
    const std::optional<FunctionBounds::Range> own = bounds_().around(address);
    end = std::min(end, own ? own->end : bounds_().next_start(address).value_or(end));
  }
  return end - address;
}

Symbol SymbolIndex::best_alias(size_t last) const {
  const size_t first = first_alias(last);
  Symbol best = at(first);
  for (size_t index = first + 1; index <= last; ++index) {
    const Symbol alias = at(index);
    // As in perf, the last wins where none has a size.
    if (best.size == 0 || is_better_alias(alias, best)) best = alias;
  }
  if (best.size == 0) best.size = size_up_to_next(last);
  return best;
}

const Symbol& SymbolIndex::symbol_ending_at(size_t last) const {
  const std::atomic_ref slot(slots_[last]);
  if (const Symbol* known = slot.load(std::memory_order_acquire)) return *known;
  const Symbol best = best_alias(last);
  const std::lock_guard lock(found_mutex_);
  if (!slot.load(std::memory_order_relaxed)) slot.store(&found_.emplace_back(best), std::memory_order_release);
  return *slot.load(std::memory_order_relaxed);
}

const Symbol* SymbolIndex::find(uint64_t address) const {
  size_t end = count_up_to(address);
  for (int tries = 0; tries < kSymbolsTried && end > 0; ++tries) {
    const Symbol& symbol = symbol_ending_at(end - 1);
    if (address - symbol.address < symbol.size) return &symbol;
    end = first_alias(end - 1);
  }
  return nullptr;
}

const Symbol* SymbolIndex::at_or_before(uint64_t address) const {
  if (const Symbol* covering = find(address)) return covering;
  const size_t count = count_up_to(address);
  return count > 0 ? &symbol_ending_at(count - 1) : nullptr;
}

std::vector<Symbol> SymbolIndex::starting_at(uint64_t address) const {
  std::vector<Symbol> found;
  const size_t end = count_up_to(address);
  if (end == 0 || entries_[end - 1].address != address) return found;
  for (size_t index = first_alias(end - 1); index < end; ++index) found.push_back(at(index));
  return found;
}

std::optional<uint64_t> SymbolIndex::address_named(std::string_view name) const {
  for (size_t index = 0; index < entries_.size(); ++index)
    if (at(index).name == name) return entries_[index].address;
  return std::nullopt;
}

}  // namespace sonde::symbols
