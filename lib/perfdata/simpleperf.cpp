#include "simpleperf.h"

#include <protozero/pbf_message.hpp>

#include "sonde/base/text.h"

namespace sonde::perfdata {
namespace {

// The messages of the second files feature.
enum class FileField : uint32_t { kPath = 1, kType = 2, kLowestAddress = 3, kSymbol = 4, kElfDetails = 6 };
enum class SymbolField : uint32_t { kAddress = 1, kSize = 2, kName = 3 };
enum class ElfDetailsField : uint32_t { kOffsetOfLowestAddress = 1 };

constexpr uint64_t kUnknownOffset = UINT64_MAX;
constexpr auto kNumber = protozero::pbf_wire_type::varint;
constexpr auto kBytes = protozero::pbf_wire_type::length_delimited;

EmbeddedObject::Symbol decode_symbol(protozero::pbf_message<SymbolField> message) {
  EmbeddedObject::Symbol symbol{};
  while (message.next()) {
    switch (message.tag_and_type()) {
      case protozero::tag_and_type(SymbolField::kAddress, kNumber):
        symbol.address = message.get_uint64();
        break;
      case protozero::tag_and_type(SymbolField::kSize, kNumber):
        symbol.size = message.get_uint64();
        break;
      case protozero::tag_and_type(SymbolField::kName, kBytes):
        symbol.name = message.get_string();
        break;
      default:
        message.skip();
    }
  }
  return symbol;
}

std::optional<uint64_t> decode_elf_details(protozero::pbf_message<ElfDetailsField> message) {
  uint64_t offset = 0;
  while (message.next(ElfDetailsField::kOffsetOfLowestAddress, kNumber)) offset = message.get_uint64();
  if (offset == kUnknownOffset) return std::nullopt;
  return offset;
}

void decode_file(protozero::pbf_message<FileField> message, Metadata& metadata) {
  std::string path;
  EmbeddedObject object{.type = EmbeddedObject::kKernel};  // protobuf leaves a zero out
  while (message.next()) {
    switch (message.tag_and_type()) {
      case protozero::tag_and_type(FileField::kPath, kBytes):
        path = message.get_string();
        break;
      case protozero::tag_and_type(FileField::kType, kNumber):
        object.type = message.get_uint32();
        break;
      case protozero::tag_and_type(FileField::kLowestAddress, kNumber):
        object.lowest_address = message.get_uint64();
        break;
      case protozero::tag_and_type(FileField::kSymbol, kBytes):
        object.symbols.push_back(decode_symbol(message.get_message()));
        break;
      case protozero::tag_and_type(FileField::kElfDetails, kBytes):
        object.offset_of_lowest_address = decode_elf_details(message.get_message());
        break;
      default:
        message.skip();
    }
  }
  metadata.embedded_objects[path] = std::move(object);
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
    if (object.type == EmbeddedObject::kElf && file.remaining() >= sizeof(uint64_t))
      if (const uint64_t offset = file.u64(); offset != kUnknownOffset) object.offset_of_lowest_address = offset;
    if (!file.ok()) return false;
    metadata.embedded_objects[path] = std::move(object);
  }
  return body.ok();
}

bool decode_simpleperf_files2(ByteReader body, Metadata& metadata) {
  try {
    while (!body.at_end()) {
      const std::string_view file = body.bytes(body.u32());
      if (body.ok()) decode_file({file.data(), file.size()}, metadata);
    }
  } catch (const protozero::exception&) {
    return false;
  }
  return body.ok();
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
      const std::string path(until_nul(body.rest()));
      path_by_number_[number] = path;
      EmbeddedObject& object = metadata.embedded_objects[path];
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
      const std::string joined = std::move(split_record_);
      split_record_.clear();
      ByteReader record(joined);
      const uint32_t inner_type = record.u32();
      record.skip(sizeof(perf_event_header) - sizeof inner_type);
      return record.ok() && inner_type != kSimpleperfSplit && decode(inner_type, record, metadata);
    }
    default:
      break;
  }
  return body.ok();
}

}  // namespace sonde::perfdata
