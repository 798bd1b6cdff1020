// The numbers, strings and lists that feature sections are made of.
#pragma once

#include <string>
#include <vector>

#include "sonde/base/bytes.h"

namespace sonde::perfdata {

constexpr size_t kStringAlignment = 64;

struct FeatureBody {
  std::string bytes;

  FeatureBody& u32(uint32_t value) {
    append_bytes(bytes, value);
    return *this;
  }
  FeatureBody& u64(uint64_t value) {
    append_bytes(bytes, value);
    return *this;
  }
  FeatureBody& text(std::string_view value) {
    const size_t padded = align_up(value.size() + 1, kStringAlignment);
    u32(padded).bytes.append(value).append(padded - value.size(), '\0');
    return *this;
  }
};

template <typename Item, typename Encode>
std::string encode_list(const std::vector<Item>& items, Encode encode) {
  if (items.empty()) return "";
  FeatureBody body;
  body.u32(items.size());
  for (const Item& item : items) encode(body, item);
  return body.bytes;
}

inline std::string read_text(ByteReader& body) { return std::string(until_nul(body.bytes(body.u32()))); }

template <typename Item, typename Read>
void read_list(ByteReader& body, std::vector<Item>& items, Read read) {
  items.clear();
  for (uint32_t count = body.u32(); count > 0 && body.ok(); --count) items.push_back(read());
  if (!body.ok()) items.clear();
}

}  // namespace sonde::perfdata
