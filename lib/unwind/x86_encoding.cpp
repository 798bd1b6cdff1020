#include "x86_encoding.h"

#include "sonde/base/bytes.h"
#include "sonde/unwind/instruction.h"

namespace sonde::unwind {
namespace {

// What follows each opcode, sixteen to a row. A capital has a ModRM byte before its immediate.
//   .  nothing      m  ModRM             x  invalid, or a prefix    g  ModRM, and an immediate if it is a test
//   b  one byte     z  two or four       v  two, four or eight      a  an address
//   w  two bytes    e  three bytes       d  four bytes
constexpr std::string_view kOneByteForms =
    "mmmmbzxxmmmmbzxx"
    "mmmmbzxxmmmmbzxx"
    "mmmmbzxxmmmmbzxx"
    "mmmmbzxxmmmmbzxx"
    "xxxxxxxxxxxxxxxx"
    "................"
    "xxxmxxxxzZbB...."
    "bbbbbbbbbbbbbbbb"
    "BZxBmmmmmmmmmmmm"
    "..........x....."
    "aaaa....bz......"
    "bbbbbbbbvvvvvvvv"
    "BBw.xxBZe.w..bx."
    "mmmmxxx.mmmmmmmm"
    "bbbbbbbbddxb...."
    "x.xx..gg......mm";
constexpr std::string_view kTwoByteForms =
    "mmmmx.....x.xm.B"
    "mmmmmmmmmmmmmmmm"
    "mmmmxxxxmmmmmmmm"
    "......x.xxxxxxxx"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "BBBBmmm.mmmmmmmm"
    "dddddddddddddddd"
    "mmmmmmmmmmmmmmmm"
    "...mBmmm...mBmmm"
    "mmmmmmmmmmBmmmmm"
    "mmBmBBBm........"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm";

constexpr uint8_t kOperandSizePrefix = 0x66, kAddressSizePrefix = 0x67, kRepeatPrefix = 0xf3;
constexpr std::string_view kLegacyPrefixes = "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3";
constexpr uint8_t kRexMask = 0xf0, kRexPrefix = 0x40, kRexW = 8, kRexR = 4, kRexX = 2, kRexB = 1;
constexpr uint8_t kEscape = 0x0f, kEscapeToMap2 = 0x38, kEscapeToMap3 = 0x3a;
constexpr uint8_t kLongVex = 0xc4, kShortVex = 0xc5, kEvex = 0x62, kXopOrPop = 0x8f;
constexpr uint8_t kVexMapMask = 0x1f, kEvexMapMask = 7;
constexpr uint8_t kMap0F = 1, kMap0F3A = 3, kXopMapWithByte = 8, kXopMapWithDword = 10;
constexpr uint8_t kFieldMask = 7, kHighRegisters = 8;

class EncodingReader {
 public:
  explicit EncodingReader(std::string_view bytes) : bytes_(bytes.substr(0, kLongestInstruction)), reader_(bytes_) {}

  std::optional<X86Encoding> read() {
    const char form = read_opcode(read_prefixes());
    if (form == 'x') return std::nullopt;
    if (form == 'm' || form == 'g' || form == 'B' || form == 'Z') read_operands();
    read_immediate(form);
    if (!reader_.ok()) return std::nullopt;
    result_.size = bytes_.size() - reader_.remaining();
    return result_;
  }

 private:
  uint8_t next_byte() { return reader_.read<uint8_t>(); }
  uint8_t extended(uint8_t field, uint8_t rex_bit) const {
    return (field & kFieldMask) | (rex_ & rex_bit ? kHighRegisters : 0);
  }

  // Returns the first byte that is none.
  uint8_t read_prefixes() {
    for (;;) {
      const uint8_t byte = next_byte();
      const bool is_rex = (byte & kRexMask) == kRexPrefix;
      if (!is_rex && kLegacyPrefixes.find(static_cast<char>(byte)) == std::string_view::npos) return byte;
      rex_ = is_rex ? byte : 0;  // it counts only just before the opcode
      if (byte == kOperandSizePrefix) short_operands_ = true;
      if (byte == kAddressSizePrefix) short_addresses_ = true;
      if (byte == kRepeatPrefix) result_.repeats = true;
    }
  }

  char read_vector_opcode(uint8_t map, size_t prefix_bytes_left) {
    reader_.skip(prefix_bytes_left);
    result_.map = X86Encoding::Map::kOther;
    result_.opcode = next_byte();
    if (map == kMap0F) return kTwoByteForms[result_.opcode];
    if (map == kMap0F3A || map == kXopMapWithByte) return 'B';
    return map == kXopMapWithDword ? 'Z' : 'm';
  }

  char read_opcode(uint8_t first) {
    if (first == kShortVex) return read_vector_opcode(kMap0F, 1);
    if (first == kEvex) return read_vector_opcode(next_byte() & kEvexMapMask, 2);
    const uint8_t map = ByteReader(reader_).read<uint8_t>() & kVexMapMask;
    if (first == kLongVex || (first == kXopOrPop && map >= kXopMapWithByte)) return read_vector_opcode(map, 2);

    result_.wide = rex_ & kRexW;
    result_.opcode = first == kEscape ? next_byte() : first;
    result_.in_opcode = extended(result_.opcode, kRexB);
    if (first != kEscape) return kOneByteForms[first];
    result_.map = X86Encoding::Map::kTwoByte;
    if (result_.opcode != kEscapeToMap2 && result_.opcode != kEscapeToMap3) return kTwoByteForms[result_.opcode];
    result_.map = X86Encoding::Map::kOther;
    reader_.skip(1);
    return result_.opcode == kEscapeToMap3 ? 'B' : 'm';
  }

  void read_operands() {
    enum Mode { kNoDisplacement, kByteDisplacement, kLongDisplacement, kDirect };
    constexpr uint8_t kHasIndexByte = 4, kNoIndex = 4, kOnlyDisplacement = 5;
    constexpr unsigned kModeShift = 6, kMiddleShift = 3;
    const uint8_t modrm = next_byte();
    const uint8_t mode = modrm >> kModeShift;
    result_.extension = modrm >> kMiddleShift & kFieldMask;
    result_.reg = extended(result_.extension, kRexR);
    result_.is_direct = mode == kDirect;
    uint8_t base = modrm & kFieldMask;
    bool has_index = false;
    const bool has_index_byte = !result_.is_direct && base == kHasIndexByte;
    if (has_index_byte) {
      const uint8_t index_byte = next_byte();
      has_index = extended(index_byte >> kMiddleShift, kRexX) != kNoIndex;
      base = index_byte & kFieldMask;
    }
    const bool lacks_base = mode == kNoDisplacement && base == kOnlyDisplacement;
    result_.is_rip_relative = lacks_base && !has_index_byte;
    if (!lacks_base && !has_index) result_.base = extended(base, kRexB);
    if (mode == kByteDisplacement) result_.displacement = signed_byte();
    if (mode == kLongDisplacement || lacks_base) result_.displacement = reader_.read<int32_t>();
  }

  int32_t signed_byte() { return int32_t{reader_.read<int8_t>()}; }

  void read_immediate(char form) {
    constexpr uint8_t kTestExtensions = 2;
    if (form == 'g' && result_.extension < kTestExtensions) form = result_.opcode % 2 == 0 ? 'b' : 'z';
    if (form == 'v') form = result_.wide ? 'q' : 'z';
    if (form == 'a') form = short_addresses_ ? 'd' : 'q';
    if (form == 'z' || form == 'Z') form = short_operands_ && !result_.wide ? 'w' : 'd';
    if (form == 'b' || form == 'B') result_.immediate = signed_byte();
    if (form == 'w' || form == 'e') result_.immediate = reader_.read<int16_t>();
    if (form == 'e') reader_.skip(1);
    if (form == 'd') result_.immediate = reader_.read<int32_t>();
    if (form == 'q') result_.immediate = reader_.read<int64_t>();
  }

  std::string_view bytes_;
  ByteReader reader_;
  X86Encoding result_;
  uint8_t rex_ = 0;
  bool short_operands_ = false, short_addresses_ = false;
};

}  // namespace

std::optional<X86Encoding> read_x86_encoding(std::string_view bytes) { return EncodingReader(bytes).read(); }

}  // namespace sonde::unwind
