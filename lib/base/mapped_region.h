// What is mapped at an address of our own, found without the heap, so that a signal handler can ask.
#pragma once

#include <array>
#include <climits>
#include <cstdint>
#include <string_view>

namespace sonde {

class MappedRegion {
 public:
  // It is empty where nothing is mapped there, or /proc does not say.
  explicit MappedRegion(const void* address);
  MappedRegion(const MappedRegion&) = delete;

  uintptr_t start = 0, end = 0;
  uint64_t inode = 0;  // 0 for plain memory
  bool executable = false;
  std::string_view path;

 private:
  static constexpr size_t kRoomForNumbers = 256;

  bool take_if_it_holds(std::string_view line, uintptr_t address);

  std::array<char, PATH_MAX + kRoomForNumbers> line_{};
};

}  // namespace sonde
