// A value that is made by the first thread to ask for it. Others wait for that one; afterwards, nobody takes a lock.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>

namespace sonde::symbols {

template <typename T>
class Lazy {
 public:
  // `make` must not ask for this same value.
  template <typename Make>
  const T& get(const Make& make) const {
    if (!made_.load(std::memory_order_acquire)) [[unlikely]] {
      const std::lock_guard lock(mutex_);
      if (!value_) value_.emplace(make());
      made_.store(true, std::memory_order_release);
    }
    return *value_;  // NOLINT(bugprone-unchecked-optional-access): made_ says that it is there
  }
  // Null until it has been made.
  const T* if_made() const {
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): made_ says that it is there
    return made_.load(std::memory_order_acquire) ? &*value_ : nullptr;
  }

 private:
  mutable std::atomic<bool> made_ = false;
  mutable std::mutex mutex_;
  mutable std::optional<T> value_;
};

}  // namespace sonde::symbols
