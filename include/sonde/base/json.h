// Streams compact JSON, placing the commas.
#pragma once

#include <concepts>
#include <string_view>

#include "sonde/base/output.h"

namespace sonde {

class JsonWriter {
 public:
  explicit JsonWriter(Output& out) : out_(out) {}

  JsonWriter& begin_object() { return open("{"); }
  JsonWriter& end_object() { return close("}"); }
  JsonWriter& begin_array() { return open("["); }
  JsonWriter& end_array() { return close("]"); }
  JsonWriter& key(std::string_view name);

  JsonWriter& value(std::string_view text);
  JsonWriter& value(double number);  // null where not finite
  template <std::integral T>
  JsonWriter& value(T number) {
    separate();
    out_.print("{}", number);
    return *this;
  }
  JsonWriter& null();

  template <typename T>
  JsonWriter& field(std::string_view name, const T& content) {
    return key(name).value(content);
  }

 private:
  void separate();
  JsonWriter& open(std::string_view bracket);
  JsonWriter& close(std::string_view bracket);

  Output& out_;
  bool needs_comma_ = false;
};

}  // namespace sonde
