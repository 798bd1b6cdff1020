#include "sonde/bpf/long_copy.h"

#include <utility>

#include "unwinder_shared.h"

namespace sonde::bpf {
namespace {

constexpr size_t kBytesInSample = 4 << 10;
constexpr size_t kBytesInPiece = 32 << 10;
// Zeros would pass for the return address that ends a stack.
constexpr char kAbsentByte = '\xf7';

struct PieceHeader {
  uint64_t time;
  int32_t tid;
  uint32_t offset;  // from the end of the sample's own part
  uint64_t size;
};

}  // namespace

void PageMirror::keep(std::string_view report) {
  ByteReader reader(report);
  const std::string_view header_bytes = reader.bytes(sizeof(PageHeader));
  if (!reader.ok()) return;
  const auto header = load<PageHeader>(header_bytes.data());
  slots_.resize(size_t{kWalkLevels} * kLongCopyPages);
  if (header.slot >= slots_.size()) return;
  std::string& page = slots_[header.slot];
  page = reader.bytes(header.size);
  if (header.size == 0) page.assign(kStackPageBytes, kAbsentByte);
  if (page.size() != kStackPageBytes) page.clear();
}

void PageMirror::read(uint64_t address, uint32_t first_slot, uint32_t page_count, std::string& stack) const {
  stack.clear();
  for (size_t index = 0; index < std::min<size_t>(page_count, kLongCopyPages); ++index) {
    const size_t slot = first_slot + (address / kStackPageBytes + index) % kLongCopyPages;
    if (slot >= slots_.size() || slots_[slot].empty()) return;
    stack.append(slots_[slot], index == 0 ? address % kStackPageBytes : 0);
  }
}

std::string_view append_stack_pieces(std::string& out, const perfdata::SampleLayout& layout,
                                     const perfdata::Origin& origin, int32_t tid, std::string_view stack) {
  const std::string_view own = stack.substr(0, kBytesInSample);
  const std::string_view rest = stack.substr(own.size());
  for (uint32_t offset = 0; offset < rest.size(); offset += kBytesInPiece) {
    const std::string_view bytes = rest.substr(offset, kBytesInPiece);
    std::string body(bytes_of(PieceHeader{origin.time, tid, offset, bytes.size()}));
    body.append(bytes);
    layout.append_record(out, kRecordStackPiece, 0, body, origin);
  }
  return own;
}

void StackPieces::add(perfdata::Record piece) {
  const auto header = load<PieceHeader>(piece.body().data());
  if (header.offset == 0 || header.tid != tid_ || header.time != time_) rest_.clear();
  tid_ = header.tid;
  time_ = header.time;
  if (header.offset == rest_.size()) rest_.append(piece.body().substr(sizeof header, header.size));
}

std::string StackPieces::take(const perfdata::Sample& sample) {
  std::string stack = std::exchange(rest_, {});
  if (stack.empty() || sample.tid != tid_ || sample.time != time_ || sample.stack.size() != kBytesInSample) return {};
  stack.insert(0, sample.stack);
  return stack;
}

}  // namespace sonde::bpf
