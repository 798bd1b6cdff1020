#include "sonde/tracefs/page.h"

#include <bit>

namespace sonde::tracefs {
namespace {

// An event starts with 5 bits of kind and 27 of time. Kinds 1 to 28 are a payload's length in words.
constexpr uint32_t kLongPayload = 0, kPadding = 29, kTimeExtend = 30, kTimeStamp = 31;
constexpr unsigned kKindBits = 5, kDeltaBits = 27, kStampBits = 59;
constexpr uint32_t kKindMask = (1U << kKindBits) - 1;
constexpr uint32_t kDeltaMask = (1U << kDeltaBits) - 1;
constexpr uint64_t kEventsLost = 1U << 31, kLostCountStored = 1U << 30, kCommitMask = kLostCountStored - 1;
constexpr size_t kWordSize = 4;

}  // namespace

PageDecoder::PageDecoder(std::string_view page, PageLayout layout) {
  ByteReader reader(page, layout.swapped);
  const auto read_long = [&]() -> uint64_t {
    return layout.commit_size == sizeof(uint32_t) ? reader.u32() : reader.u64();
  };
  time_ = reader.u64();
  const uint64_t commit = read_long();
  events_ = ByteReader(reader.bytes(commit & kCommitMask), layout.swapped);
  damaged_ = !reader.ok();
  if (commit & kEventsLost) lost_ = commit & kLostCountStored ? read_long() : 0;
  used_size_ = page.size() - reader.remaining();
}

bool PageDecoder::next(RawEvent& event) {
  const bool big_endian = events_.swapped() != (std::endian::native == std::endian::big);
  while (!events_.at_end()) {
    const uint32_t header = events_.u32();
    const uint32_t kind = big_endian ? header >> kDeltaBits : header & kKindMask;
    const uint32_t delta = big_endian ? header & kDeltaMask : header >> kKindBits;
    if (kind == kPadding && delta == 0) break;
    if (kind == kTimeStamp) {
      time_ = time_ >> kStampBits << kStampBits | uint64_t{events_.u32()} << kDeltaBits | delta;
      continue;
    }
    time_ += delta;
    if (kind == kTimeExtend) {
      time_ += uint64_t{events_.u32()} << kDeltaBits;
      continue;
    }
    // A length that is written out counts its own four bytes.
    const bool has_length = kind == kLongPayload || kind == kPadding;
    const uint64_t size = has_length ? align_up(events_.u32(), kWordSize) - kWordSize : kind * kWordSize;
    const std::string_view payload = events_.bytes(size);
    if (kind == kPadding) continue;
    if (payload.size() >= kCommonFieldsSize) {
      event = {time_, payload, events_.swapped()};
      return true;
    }
    damaged_ = true;
  }
  damaged_ |= !events_.ok();
  events_ = ByteReader({});
  return false;
}

}  // namespace sonde::tracefs
