// Errors as values. Every failure says what failed and why, and most say what to do next.
#pragma once

#include <fmt/core.h>

#include <memory>
#include <optional>
#include <string>
#include <utility>

namespace sonde {

struct Error {
  std::string message;
  std::string hint;
  int code = 0;  // errno, where a system call failed
  int exit_status = 1;

  Error with_hint(std::string text) && {
    hint = std::move(text);
    return std::move(*this);
  }
  // Puts "what: " in front of the message.
  Error within(std::string_view what) &&;
};

template <typename... Args>
Error fail(fmt::format_string<Args...> format, Args&&... args) {
  return {fmt::format(format, std::forward<Args>(args)...)};
}

// A mistake on the command line.
template <typename... Args>
Error usage_error(fmt::format_string<Args...> format, Args&&... args) {
  return {fmt::format(format, std::forward<Args>(args)...), "", 0, 2};
}

std::string errno_text(int code);

// "<message>: <what errno `code` means>".
template <typename... Args>
Error system_error(int code, fmt::format_string<Args...> format, Args&&... args) {
  return {fmt::format(format, std::forward<Args>(args)...) + ": " + errno_text(code), "", code};
}

template <typename T>
class Result;

// Success costs one null pointer, so hot loops can return it.
template <>
class [[nodiscard]] Result<void> {
 public:
  Result() = default;
  Result(Error error) : error_(std::make_unique<Error>(std::move(error))) {}

  bool ok() const { return !error_; }
  explicit operator bool() const { return ok(); }
  const Error& error() const { return *error_; }
  Error take_error() { return std::move(*error_); }
  void take() {}

 private:
  std::unique_ptr<Error> error_;
};

using Status = Result<void>;

template <typename T>
class [[nodiscard]] Result : public Status {
 public:
  template <typename U = T>
  requires std::is_convertible_v<U, T> Result(U&& value)  // NOLINT(bugprone-forwarding-reference-overload)
      : value_(std::forward<U>(value)) {}
  Result(Error error) : Status(std::move(error)) {}

  T& operator*() { return *value_; }
  const T& operator*() const { return *value_; }
  T* operator->() { return &*value_; }
  const T* operator->() const { return &*value_; }
  T take() { return std::move(*value_); }
  T value_or(T fallback) { return ok() ? take() : std::move(fallback); }

 private:
  std::optional<T> value_;
};

// Yields the value of a Result, or returns its error from the enclosing function.
#define SONDE_TRY(...)                                        \
  ({                                                          \
    auto sonde_result = (__VA_ARGS__);                        \
    if (!sonde_result.ok()) return sonde_result.take_error(); \
    sonde_result.take();                                      \
  })

}  // namespace sonde
