// Text stored once and referred to by index, as pprof and the Firefox Profiler both have it. Index 0 is "".
#pragma once

#include "sonde/base/escape.h"
#include "sonde/digest/digest.h"

namespace sonde::formats {

class StringTable {
 public:
  StringTable() { (*this)(""); }

  // Made printable: protobuf strings must be UTF-8, and both have readers that print to a terminal.
  uint32_t operator()(std::string_view text) { return table_.intern({printable(text)}); }
  auto begin() const { return table_.begin(); }
  auto end() const { return table_.end(); }

 private:
  struct Item {
    std::string text;
    std::string key() const { return text; }
  };
  digest::Table<Item> table_;
};

}  // namespace sonde::formats
