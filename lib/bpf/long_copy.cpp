#include "sonde/bpf/long_copy.h"

#include <utility>

#include "sonde/base/text.h"
#include "unwinder_shared.h"

namespace sonde::bpf {
namespace {

// Zeros would pass for the return address that ends a stack.
constexpr char kAbsentByte = '\xf7';

}  // namespace

size_t LongCopy::size() const { return pages.empty() ? 0 : pages.size() * kStackPageBytes - lead; }

void LongCopy::write_to(std::string& stack) const {
  stack.clear();
  stack.reserve(size());
  for (const auto& page : pages) stack.append(*page, stack.empty() ? lead : 0);
}

void PageMirror::keep(std::string_view report) {
  ByteReader reader(report);
  const std::string_view header_bytes = reader.bytes(sizeof(PageHeader));
  if (!reader.ok()) return;
  const auto header = load<PageHeader>(header_bytes.data());
  slots_.resize(size_t{kWalkLevels} * kLongCopyPages);
  if (header.slot >= slots_.size()) return;
  std::string page(reader.bytes(header.size));
  if (header.size == 0) page.assign(kStackPageBytes, kAbsentByte);
  slots_[header.slot] = page.size() == kStackPageBytes ? std::make_shared<const std::string>(std::move(page)) : nullptr;
  new_bytes_ = std::min(new_bytes_ + kStackPageBytes, slots_.size() * kStackPageBytes);
}

LongCopy PageMirror::read(uint64_t address, uint32_t first_slot, uint32_t page_count) {
  LongCopy copy{.lead = address % kStackPageBytes};
  for (size_t index = 0; index < std::min<size_t>(page_count, kLongCopyPages); ++index) {
    const size_t slot = first_slot + (address / kStackPageBytes + index) % kLongCopyPages;
    if (slot >= slots_.size() || !slots_[slot]) break;
    copy.pages.push_back(slots_[slot]);
  }
  copy.cost = std::exchange(new_bytes_, 0) + sizeof copy + copy.pages.capacity() * sizeof(slots_.front());
  return copy;
}

bool LongCopies::put(const perfdata::Sample& sample, LongCopy& copy) {
  const std::lock_guard lock(mutex_);
  if (cost_ + copy.cost > capacity_) return false;
  cost_ += copy.cost;
  copies_.emplace(std::pair(sample.time, sample.tid), std::move(copy));
  return true;
}

LongCopy LongCopies::remove(Copies::iterator copy) {
  cost_ -= copy->second.cost;
  return std::move(copies_.extract(copy).mapped());
}

LongCopy LongCopies::take(const perfdata::Sample& sample) {
  constexpr uint64_t kMostLateness = kNanosPerSecond;  // the order is not perfect
  const std::lock_guard lock(mutex_);
  while (!copies_.empty() && copies_.begin()->first.first + kMostLateness < sample.time) remove(copies_.begin());
  const auto [first, last] = copies_.equal_range({sample.time, sample.tid});
  return first == last ? LongCopy() : remove(first);
}

}  // namespace sonde::bpf
