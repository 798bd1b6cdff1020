#include "sonde/base/json.h"

#include <cmath>

#include "sonde/base/escape.h"

namespace sonde {

void JsonWriter::separate() {
  if (needs_comma_) out_.write(",");
  needs_comma_ = true;
}

JsonWriter& JsonWriter::open(std::string_view bracket) {
  separate();
  out_.write(bracket);
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::close(std::string_view bracket) {
  out_.write(bracket);
  needs_comma_ = true;
  return *this;
}

JsonWriter& JsonWriter::key(std::string_view name) { return open(json_string(name) + ':'); }

JsonWriter& JsonWriter::value(std::string_view text) {
  separate();
  out_.write(json_string(text));
  return *this;
}

JsonWriter& JsonWriter::value(double number) {
  if (!std::isfinite(number)) return null();
  separate();
  out_.print("{}", number);
  return *this;
}

JsonWriter& JsonWriter::null() {
  separate();
  out_.write("null");
  return *this;
}

}  // namespace sonde
