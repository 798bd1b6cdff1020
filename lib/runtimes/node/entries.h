// The text that V8 writes in a perf map for a function, such as "JS:*parse /app/lib.js:12:5".
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace sonde::runtimes::node {

struct Function {
  std::string name, file;
  uint32_t line = 0;  // at which it begins

  bool operator==(const Function&) const = default;
};

// One function has the same name however it was compiled. What is no JavaScript keeps its text, in the file "[node]".
Function parse_entry(std::string_view text);

}  // namespace sonde::runtimes::node
