// Bounds-checked reading, and writing, of binary data.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>

namespace sonde {

template <typename T>
T load(const void* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

template <typename T>
T byte_swap(T value) {
  if constexpr (sizeof(T) == 8) return static_cast<T>(__builtin_bswap64(value));
  if constexpr (sizeof(T) == 4) return static_cast<T>(__builtin_bswap32(value));
  if constexpr (sizeof(T) == 2) return static_cast<T>(__builtin_bswap16(value));
  return value;
}

template <typename T>
requires std::is_trivially_copyable_v<T> std::string_view bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

template <typename T>
void append_bytes(std::string& out, const T& value) {
  out.append(bytes_of(value));
}

constexpr uint64_t align_up(uint64_t value, uint64_t alignment) {
  return (value + alignment - 1) / alignment * alignment;
}

// The text before the first NUL.
inline std::string_view until_nul(std::string_view bytes) { return bytes.substr(0, bytes.find('\0')); }

// A read past the end gives zeros and empty text, and clears ok(), so a parser checks once per structure.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes, bool swapped = false) : rest_(bytes), swapped_(swapped) {}

  bool ok() const { return ok_; }
  bool at_end() const { return rest_.empty(); }
  size_t remaining() const { return rest_.size(); }
  std::string_view rest() const { return rest_; }
  bool swapped() const { return swapped_; }
  void set_swapped(bool swapped) { swapped_ = swapped; }

  std::string_view bytes(uint64_t count) {
    if (count > rest_.size()) return overrun();
    const std::string_view taken(rest_.data(), count);
    rest_.remove_prefix(count);
    return taken;
  }
  // `count` items of `item_size` bytes, without overflow.
  std::string_view array(uint64_t count, uint64_t item_size) {
    uint64_t size = 0;
    return __builtin_mul_overflow(count, item_size, &size) ? overrun() : bytes(size);
  }
  void skip(uint64_t count) { bytes(count); }

  template <typename T>
  T read() {
    if (rest_.size() < sizeof(T)) {
      overrun();
      return T{};
    }
    const T value = load<T>(rest_.data());
    rest_.remove_prefix(sizeof(T));
    return swapped_ ? byte_swap(value) : value;
  }
  uint8_t u8() { return read<uint8_t>(); }
  uint16_t u16() { return read<uint16_t>(); }
  uint32_t u32() { return read<uint32_t>(); }
  uint64_t u64() { return read<uint64_t>(); }

  // Up to a NUL, which is consumed.
  std::string_view c_string() {
    const size_t length = rest_.find('\0');
    return length == std::string_view::npos ? overrun() : bytes(length + 1).substr(0, length);
  }

 private:
  std::string_view overrun() {
    ok_ = false;
    rest_.remove_prefix(rest_.size());
    return {};
  }

  std::string_view rest_;
  bool swapped_;
  bool ok_ = true;
};

}  // namespace sonde
