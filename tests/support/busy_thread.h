// Work for a test to sample in its own process.
#pragma once

#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <future>
#include <thread>

namespace sonde::testing {

class BusyThread {
 public:
  BusyThread() {
    std::future<void> begun = begun_.get_future();
    thread_ = std::thread([this] { call_spin(); });
    begun.wait();
  }
  ~BusyThread() {
    stop_ = true;
    thread_.join();
  }

  int tid() const { return tid_; }
  // Where spin() will return to, which is thus in every whole stack.
  uint64_t return_address() const { return return_address_; }

 private:
  [[gnu::noinline]] void spin() {
    tid_ = ::gettid();
    return_address_ = reinterpret_cast<uint64_t>(__builtin_return_address(0));
    begun_.set_value();
    // Instrumented builds make calls at every turn of a loop, so each turn has much work of its own.
    while (!stop_)
      for (int turn = 0; turn < 100; ++turn) asm volatile(".rept 4000\n nop\n .endr");
  }
  [[gnu::noinline]] void call_spin() {
    spin();
    asm volatile("");  // so that it is no tail call
  }

  int tid_ = 0;
  uint64_t return_address_ = 0;
  std::promise<void> begun_;
  std::atomic<bool> stop_ = false;
  std::thread thread_;
};

}  // namespace sonde::testing
