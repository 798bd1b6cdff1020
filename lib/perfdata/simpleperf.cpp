#include "simpleperf.h"

#include "sonde/base/text.h"

namespace sonde::perfdata {
namespace {

// Calls `visit(field number, value, bytes)` for each varint or length-delimited field of a protobuf message.
template <typename Visit>
bool for_each_field(std::string_view message, const Visit& visit) {
  ByteReader reader(message);
  while (!reader.at_end()) {
    const uint64_t tag = reader.varint();
    switch (tag & 7) {
      case 0:
        visit(tag >> 3, reader.varint(), std::string_view());
        break;
      case 1:
        reader.skip(8);
        break;
      case 2:
        visit(tag >> 3, 0, reader.bytes(reader.varint()));
        break;
      case 5:
        reader.skip(4);
        break;
      default:
        return false;
    }
  }
  return reader.ok();
}

}  // namespace

bool decode_simpleperf_files(ByteReader body, Metadata& metadata) {
  while (!body.at_end()) {
    ByteReader file(body.bytes(body.u32()));
    const std::string path(file.c_string());
    EmbeddedObject object;
    object.type = file.u32();
    object.lowest_address = file.u64();
    for (uint32_t count = file.u32(); count > 0 && file.ok(); --count)
      object.symbols.push_back({file.u64(), file.u32(), std::string(file.c_string())});
    if (object.type == EmbeddedObject::kElf && file.remaining() >= 8)
      if (const uint64_t offset = file.u64(); offset != UINT64_MAX) object.offset_of_lowest_address = offset;
    if (!file.ok()) return false;
    metadata.embedded_objects[path] = std::move(object);
  }
  return body.ok();
}

bool decode_simpleperf_files2(ByteReader body, Metadata& metadata) {
  enum FileField { kPath = 1, kType = 2, kLowestAddress = 3, kSymbol = 4, kElfDetails = 6 };
  bool ok = true;
  while (ok && !body.at_end()) {
    std::string path;
    EmbeddedObject object{.type = 0};
    ok &= for_each_field(body.bytes(body.u32()), [&](uint64_t field, uint64_t value, std::string_view bytes) {
      if (field == kPath) path = bytes;
      if (field == kType) object.type = value;
      if (field == kLowestAddress) object.lowest_address = value;
      if (field == kElfDetails) {
        object.offset_of_lowest_address = 0;
        ok &= for_each_field(bytes, [&](uint64_t inner, uint64_t offset, auto) {
          if (inner == 1) object.offset_of_lowest_address = offset;
        });
        if (object.offset_of_lowest_address == UINT64_MAX) object.offset_of_lowest_address.reset();
      }
      if (field != kSymbol) return;
      auto& symbol = object.symbols.emplace_back();
      ok &= for_each_field(bytes, [&](uint64_t inner, uint64_t number, std::string_view text) {
        if (inner == 1) symbol.address = number;
        if (inner == 2) symbol.size = number;
        if (inner == 3) symbol.name = text;
      });
    });
    metadata.embedded_objects[path] = std::move(object);
  }
  return ok && body.ok();
}

bool decode_simpleperf_info(ByteReader body, Metadata& metadata) {
  while (!body.at_end()) {
    const std::string_view key = body.c_string(), value = body.c_string();
    if (key == "simpleperf_version") metadata.version = fmt::format("simpleperf {}", value);
    if (key != "event_type_info") continue;
    // A line per event, in order: name,type,config
    const auto lines = split(value, '\n');
    for (size_t i = 0; i < lines.size() && lines.size() == metadata.events.size(); ++i)
      metadata.events[i].name = lines[i].substr(0, lines[i].find(','));
  }
  return body.ok();
}

bool SimpleperfRecords::decode(uint32_t type, ByteReader body, Metadata& metadata) {
  switch (type) {
    case kSimpleperfKernelSymbols:
      metadata.embedded_kallsyms = body.bytes(body.u32());
      break;
    case kSimpleperfTracingData:
      metadata.tracing_data = body.bytes(body.u32());
      break;
    case kSimpleperfDso: {
      const uint64_t kind = body.u64(), number = body.u64(), lowest_address = body.u64();
      EmbeddedObject& object = metadata.embedded_objects[path_by_number_[number] = until_nul(body.rest())];
      object.type = kind;
      object.lowest_address = lowest_address;
      break;
    }
    case kSimpleperfSymbol: {
      const uint64_t address = body.u64(), size = body.u64();
      const auto path = path_by_number_.find(body.u64());
      if (path == path_by_number_.end()) return false;
      metadata.embedded_objects[path->second].symbols.push_back({address, size, std::string(until_nul(body.rest()))});
      break;
    }
    case kSimpleperfEventId:
      for (uint64_t count = body.u64(); count > 0 && body.ok(); --count) {
        const uint64_t event = body.u64(), id = body.u64();
        if (event >= metadata.events.size()) return false;
        metadata.events[event].ids.push_back(id);
      }
      break;
    case kSimpleperfSplit:
      if (split_record_.size() > kLargestFeature) return false;
      split_record_ += body.rest();
      break;
    case kSimpleperfSplitEnd: {
      const std::string joined = std::exchange(split_record_, "");
      ByteReader record(joined);
      const uint32_t inner_type = record.u32();
      record.skip(4);
      return record.ok() && inner_type != kSimpleperfSplit && decode(inner_type, record, metadata);
    }
    default:
      break;
  }
  return body.ok();
}

}  // namespace sonde::perfdata
