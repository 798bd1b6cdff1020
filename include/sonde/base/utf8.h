// Finding the characters of UTF-8 text.
#pragma once

namespace sonde {

// Whether a byte goes on with a character, rather than starts one.
constexpr bool is_utf8_continuation(char byte) {
  constexpr unsigned kTopTwoBits = 0xc0, kContinuationMark = 0x80;
  return (static_cast<unsigned char>(byte) & kTopTwoBits) == kContinuationMark;
}

}  // namespace sonde
