// Reads protobuf without a schema. Tests give Perfetto's field numbers literally, so that they check protos.h too.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <protozero/pbf_reader.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "sonde/base/text.h"

namespace sonde::perfetto::wire {

using Path = std::vector<uint32_t>;

// Every message, text or packed list that the path of field numbers leads to.
inline std::vector<std::string> all(std::string_view bytes, const Path& path) {
  std::vector<std::string> found{std::string(bytes)};
  for (const uint32_t number : path) {
    std::vector<std::string> inner;
    for (const std::string& message : found)
      for (protozero::pbf_reader reader(message); reader.next(number, protozero::pbf_wire_type::length_delimited);)
        inner.push_back(reader.get_bytes());
    found = std::move(inner);
  }
  return found;
}

// "1=5 2='text' 3={1=7} | 1=6": the fields of each message at the path. What is printable is taken for text.
inline std::string show(std::string_view bytes, const Path& path = {}) {
  std::vector<std::string> messages;
  for (const std::string& message : all(bytes, path)) {
    std::vector<std::string> fields;
    for (protozero::pbf_reader reader(message); reader.next();) {
      const uint32_t number = reader.tag();
      if (reader.wire_type() == protozero::pbf_wire_type::varint) {
        fields.push_back(fmt::format("{}={}", number, reader.get_int64()));
        continue;
      }
      const std::string value = reader.get_bytes();
      if (std::all_of(value.begin(), value.end(), [](char c) { return c >= ' ' && c <= '~'; }))
        fields.push_back(fmt::format("{}='{}'", number, value));
      else
        fields.push_back(fmt::format("{}={{{}}}", number, show(value)));
    }
    messages.push_back(join(fields, " "));
  }
  return join(messages, " | ");
}

inline std::vector<uint64_t> packed(std::string_view bytes, const Path& path) {
  std::vector<uint64_t> numbers;
  for (const std::string& list : all(bytes, path))
    for (const char* next = list.data(); next != list.data() + list.size();)
      numbers.push_back(protozero::decode_varint(&next, list.data() + list.size()));
  return numbers;
}

}  // namespace sonde::perfetto::wire
