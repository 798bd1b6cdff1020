// The unread bytes of a record stream. What has been handed out stays valid for as long as its owner is kept.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

namespace sonde::perfdata {

class Window {
 public:
  Window() = default;
  Window(std::string_view mapped, uint64_t offset) : bytes_(mapped), offset_(offset) {}

  std::string_view bytes() const { return bytes_; }
  uint64_t offset() const { return offset_; }
  std::shared_ptr<const void> owner() const { return block_; }

  void consume(size_t count) {
    bytes_.remove_prefix(count);
    offset_ += count;
  }
  // Space after the unread bytes. Fill some of it, then call grow().
  std::span<char> room() {
    if (capacity_ - used_ < kLeastRoom) {
      capacity_ = std::max(kBlockSize, bytes_.size() * 2);
      std::shared_ptr<char[]> block(new char[capacity_]);
      used_ = bytes_.copy(block.get(), bytes_.size());
      bytes_ = {block.get(), used_};
      block_ = std::move(block);
    }
    return {block_.get() + used_, capacity_ - used_};
  }
  void grow(size_t count) {
    bytes_ = {bytes_.data(), bytes_.size() + count};
    used_ += count;
  }

  uint64_t to_skip = 0;  // AUX data that is still to pass

 private:
  static constexpr size_t kBlockSize = size_t{512} << 10, kLeastRoom = 4096;

  std::string_view bytes_;
  uint64_t offset_ = 0;
  std::shared_ptr<char[]> block_;
  size_t capacity_ = 0, used_ = 0;
};

}  // namespace sonde::perfdata
