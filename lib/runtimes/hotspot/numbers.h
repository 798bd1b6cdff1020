// HotSpot's streams of small numbers, in which it keeps scopes and lines.
#pragma once

#include <cstdint>
#include <string_view>

#include "sonde/base/bytes.h"

namespace sonde::runtimes::hotspot {

// A number takes up to five bytes, each worth 64 times the one before, and ends with one below 192. Since version 20 no
// byte is 0, and each counts for one less.
class NumberStream {
 public:
  NumberStream(std::string_view bytes, uint32_t major_version)
      : bytes_(bytes), skipped_(major_version >= kFirstWithoutZeros) {}

  bool ok() const { return bytes_.ok(); }
  uint8_t byte() { return bytes_.u8(); }
  uint32_t number() {
    constexpr unsigned kFirstThatGoesOn = 192, kBitsInByte = 6, kMostBytes = 5;
    uint32_t sum = 0;
    for (unsigned index = 0; index < kMostBytes; ++index) {
      const uint32_t next = byte();
      sum += (next - skipped_) << index * kBitsInByte;
      if (next < kFirstThatGoesOn) break;
    }
    return sum;
  }
  // Its lowest bit is the sign. The result is for adding with wrap-around.
  uint32_t difference() {
    const uint32_t coded = number();
    return coded % 2 ? ~(coded / 2) : coded / 2;
  }

 private:
  static constexpr uint32_t kFirstWithoutZeros = 20;

  ByteReader bytes_;
  uint32_t skipped_;
};

}  // namespace sonde::runtimes::hotspot
