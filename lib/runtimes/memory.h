// A process's memory, read from outside while it runs. Nothing in it is trusted.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace sonde::runtimes {

class Memory {
 public:
  virtual ~Memory() = default;

  // All of it, or false.
  virtual bool read(uint64_t address, void* to, size_t size) const = 0;

  // 0 where it cannot be read.
  template <typename T>
  T value(uint64_t address) const {
    T found{};
    return read(address, &found, sizeof found) ? found : T{};
  }
  uint64_t word(uint64_t address) const { return value<uint64_t>(address); }
  // Empty where they cannot be read.
  std::string bytes(uint64_t address, size_t size) const;
  // Up to a NUL, and no more than a short name's worth.
  std::string c_string(uint64_t address) const;
};

class LiveMemory final : public Memory {
 public:
  explicit LiveMemory(int32_t pid) : pid_(pid) {}

  bool read(uint64_t address, void* to, size_t size) const override;
  // Whether reading fails for want of permission.
  bool is_forbidden(uint64_t mapped_address) const;

 private:
  int32_t pid_;
};

// A value among bytes that were read, or 0 where it would lie outside them.
template <typename T>
T value_in(std::string_view bytes, uint64_t offset) {
  T found{};
  if (offset <= bytes.size() && bytes.size() - offset >= sizeof found)
    bytes.copy(reinterpret_cast<char*>(&found), sizeof found, offset);
  return found;
}

}  // namespace sonde::runtimes
