#include "code_cache.h"

#include <algorithm>

namespace sonde::runtimes::hotspot {
namespace {

constexpr uint64_t kLargestBlob = 4 << 20;
constexpr uint64_t kMostCopiedBytes = 64 << 20;
// Stubs are added to a blob without a change to its header.
constexpr Round kRoundsBetweenCopiesOfStubs = 16;

}  // namespace

CodeCache::CodeCache(const Memory& memory, const Layout& layout)
    : memory_(memory), layout_(layout), call_stub_return_(memory.word(layout.call_stub_return)) {
  constexpr uint32_t kMostHeaps = 8, kMostSegmentBits = 16;
  const uint64_t list = memory.word(layout.heaps);
  const uint32_t count = std::min(memory.value<uint32_t>(list + layout.array_length), kMostHeaps);
  for (uint32_t index = 0; index < count; ++index) {
    const uint64_t heap = memory.word(memory.word(list + layout.array_data) + index * sizeof(uint64_t));
    const Heap found{memory.word(heap + layout.heap_memory + layout.space_low),
                     memory.word(heap + layout.heap_memory + layout.space_end),
                     memory.word(heap + layout.heap_segment_map + layout.space_low),
                     memory.value<uint32_t>(heap + layout.heap_segment_bits)};
    if (found.start != 0 && found.segment_bits <= kMostSegmentBits) heaps_.push_back(found);
  }
}

const CodeCache::Heap* CodeCache::heap_of(uint64_t address) const {
  for (const Heap& heap : heaps_)
    if (address >= heap.start && address < heap.end) return &heap;
  return nullptr;
}

void CodeCache::begin_round(Round round) {
  round_ = round;
  replaced_.clear();
  if (copied_bytes_ <= kMostCopiedBytes) return;
  copies_.clear();
  names_.clear();
  copied_bytes_ = 0;
}

// The map has a byte for each segment, which says how many to go back towards the first of its block.
std::optional<uint64_t> CodeCache::block_around(uint64_t address) const {
  constexpr uint8_t kFree = 0xff;
  constexpr unsigned kMostHops = 1024;
  const Heap* heap = heap_of(address);
  if (!heap) return std::nullopt;
  uint64_t segment = (address - heap->start) >> heap->segment_bits;
  for (unsigned hop = 0; hop < kMostHops; ++hop) {
    uint8_t back = 0;
    if (!memory_.read(heap->segment_map + segment, &back, sizeof back) || back == kFree || back > segment) break;
    if (back == 0) return heap->start + (segment << heap->segment_bits);
    segment -= back;
  }
  return std::nullopt;
}

std::unique_ptr<Blob> CodeCache::read_block(uint64_t block) {
  if (layout_.block_size > kLargestBlob) return nullptr;
  const uint64_t start = block + layout_.block_size;
  const uint64_t size = memory_.value<uint32_t>(start + layout_.blob_size);
  std::string bytes = size <= kLargestBlob ? memory_.bytes(block, layout_.block_size + size) : "";
  if (!value_in<uint8_t>(bytes, layout_.block_used)) return nullptr;
  bytes.erase(0, layout_.block_size);
  const auto code = value_in<uint64_t>(bytes, layout_.blob_code);
  if (value_in<uint32_t>(bytes, layout_.blob_size) != size || code - start >= size) return nullptr;
  const auto [name, is_new] = names_.try_emplace(value_in<uint64_t>(bytes, layout_.blob_name));
  if (is_new) name->second = memory_.c_string(name->first);
  return std::make_unique<Blob>(layout_, start, std::move(bytes), name->second, round_);
}

const Blob* CodeCache::keep(std::unique_ptr<Blob> blob) {
  auto next = copies_.upper_bound(blob->start());
  for (; next != copies_.end() && next->second.blob->start() < blob->end(); next = copies_.erase(next)) {
    copied_bytes_ -= next->first - next->second.blob->start();
    replaced_.push_back(std::move(next->second.blob));
  }
  const uint64_t end = blob->end();
  copied_bytes_ += end - blob->start();
  return copies_.emplace_hint(next, end, Copy{std::move(blob), round_})->second.blob.get();
}

bool CodeCache::is_still_there(const Blob& blob) const {
  constexpr uint64_t kLongestHeader = 384;
  if (blob.kind() != Blob::Kind::kMethod && round_ - blob.read_in() >= kRoundsBetweenCopiesOfStubs) return false;
  const uint64_t size = std::min(kLongestHeader, blob.end() - blob.start());
  const std::string block = memory_.bytes(blob.start() - layout_.block_size, layout_.block_size + size);
  return value_in<uint8_t>(block, layout_.block_used) &&
         blob.has_header(std::string_view(block).substr(layout_.block_size));
}

const Blob* CodeCache::find(uint64_t address) {
  const auto old = copies_.upper_bound(address);
  const Blob* blob = old != copies_.end() && old->second.blob->start() <= address ? old->second.blob.get() : nullptr;
  const bool is_known = blob && (std::exchange(old->second.checked_in, round_) == round_ || is_still_there(*blob));
  const std::optional<uint64_t> block = is_known ? std::nullopt : block_around(address);
  // Where there is nothing now, the code has been freed since the sample, or the process has exited.
  if (std::unique_ptr<Blob> fresh = block ? read_block(*block) : nullptr) blob = keep(std::move(fresh));
  return blob && blob->has_code_at(address) ? blob : nullptr;
}

const Codelet* CodeCache::codelet_at(uint64_t address) {
  constexpr size_t kMostCodelets = 1024;
  if (codelets_.empty() || address >= codelets_.back().end) {
    const uint64_t queue = memory_.word(layout_.interpreter);
    const uint64_t first = memory_.word(queue + layout_.queue_buffer);
    const uint64_t end = first + memory_.value<uint32_t>(queue + layout_.queue_end);
    for (uint64_t next = codelets_.empty() ? first : codelets_.back().end;
         next < end && codelets_.size() < kMostCodelets;) {
      const auto size = memory_.value<uint32_t>(next + layout_.codelet_size);
      if (size == 0) break;
      const std::string description = memory_.c_string(memory_.word(next + layout_.codelet_description));
      codelets_.push_back({next, next + size, description.starts_with("method entry")});
      next += size;
    }
  }
  const auto found = std::ranges::upper_bound(codelets_, address, {}, &Codelet::end);
  return found != codelets_.end() && found->start <= address ? &*found : nullptr;
}

}  // namespace sonde::runtimes::hotspot
