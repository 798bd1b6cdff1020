#include "lines.h"

#include "sonde/base/bytes.h"

namespace sonde::runtimes::python {
namespace {

constexpr int64_t kInstructionBytes = 2;

// Pairs: how far on the next line begins, and by how much its number differs.
uint32_t line_by_starts(ByteReader table, uint32_t line, int64_t position) {
  for (int64_t start = table.u8(); table.ok() && start <= position; start += table.u8()) line += table.read<int8_t>();
  return line;
}

// Pairs: how long a stretch is, and by how much its line differs.
uint32_t line_by_lengths(ByteReader table, uint32_t line, int64_t position) {
  constexpr int8_t kNoLine = -128;
  for (int64_t end = 0; !table.at_end() && end <= position;) {
    end += table.u8();
    if (const auto change = table.read<int8_t>(); change != kNoLine) line += change;
  }
  return line;
}

// Six bits to a byte, lowest first, and the lowest of all is the sign.
uint32_t take_line_change(ByteReader& table) {
  constexpr unsigned kBitsInByte = 6, kGoesOn = 1 << kBitsInByte, kMostBits = 30;
  uint32_t value = 0;
  unsigned byte = kGoesOn;
  for (unsigned shift = 0; shift <= kMostBits && (byte & kGoesOn); shift += kBitsInByte) {
    byte = table.u8();
    value |= (byte % kGoesOn) << shift;
  }
  return value % 2 ? -(value / 2) : value / 2;
}

// Only the first byte of an entry has its top bit set. That has the entry's form, and its length in instructions.
uint32_t line_by_locations(ByteReader table, uint32_t line, int64_t position) {
  constexpr unsigned kStartsEntry = 0x80, kFormShift = 3, kFormMask = 15, kLengthMask = 7;
  constexpr unsigned kSameLine = 10, kNoColumns = 13, kLong = 14;
  for (int64_t end = 0; !table.at_end() && end <= position;) {
    const unsigned head = table.u8();
    if (!(head & kStartsEntry)) continue;
    end += ((head & kLengthMask) + 1) * kInstructionBytes;
    const unsigned form = head >> kFormShift & kFormMask;
    if (form == kNoColumns || form == kLong)
      line += take_line_change(table);
    else if (form > kSameLine && form < kNoColumns)
      line += form - kSameLine;
  }
  return line;
}

}  // namespace

uint32_t line_at(unsigned minor_version, std::string_view table, uint32_t first_line, int32_t position) {
  constexpr unsigned kWithLengths = 10;
  if (minor_version < kWithLengths) return line_by_starts(ByteReader(table), first_line, position);
  if (minor_version == kWithLengths)
    return line_by_lengths(ByteReader(table), first_line, position * kInstructionBytes);
  return line_by_locations(ByteReader(table), first_line, position);
}

}  // namespace sonde::runtimes::python
