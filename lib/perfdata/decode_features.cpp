#include <algorithm>

#include "feature_body.h"
#include "record_fields.h"
#include "simpleperf.h"
#include "sonde/perfdata/metadata.h"

namespace sonde::perfdata {
namespace {

constexpr uint32_t kClockDataVersion = 1;

bool decode_build_ids(ByteReader body, Metadata& metadata) {
  // The id stands in a field of 24 bytes. Newer recorders give its length in the byte after the longest.
  constexpr size_t kIdFieldSize = 24, kLongestId = 20;
  while (body.remaining() >= sizeof(perf_event_header)) {
    body.skip(sizeof(perf_event_header::type));
    const uint16_t misc = body.u16(), size = body.u16();
    ByteReader entry(body.bytes(size - sizeof(perf_event_header)));
    entry.skip(sizeof(int32_t));  // the process, for a guest's objects
    const std::string_view id = entry.bytes(kIdFieldSize);
    if (!entry.ok()) return false;
    const size_t length =
        misc & kMiscBuildIdSize ? std::min<size_t>(static_cast<uint8_t>(id[kLongestId]), kLongestId) : kLongestId;
    metadata.build_ids.push_back({std::string(until_nul(entry.rest())), std::string(id.substr(0, length)),
                                  static_cast<uint16_t>(misc & PERF_RECORD_MISC_CPUMODE_MASK)});
  }
  return true;
}

// Descriptions are matched to events by their first id, and by position where they have none.
bool decode_event_descriptions(ByteReader body, Metadata& metadata) {
  std::map<uint64_t, size_t> event_by_id;
  for (size_t i = 0; i < metadata.events.size(); ++i)
    if (!metadata.events[i].ids.empty()) event_by_id.emplace(metadata.events[i].ids[0], i);
  const uint32_t count = body.u32(), attr_size = body.u32();
  for (size_t position = 0; position < count && body.ok(); ++position) {
    body.skip(attr_size);
    const uint32_t id_count = body.u32();
    std::string name = read_text(body);
    const auto match = event_by_id.find(ByteReader(body.array(id_count, sizeof(uint64_t)), body.swapped()).u64());
    const size_t index = match == event_by_id.end() ? position : match->second;
    if (body.ok() && index < metadata.events.size()) metadata.events[index].name = std::move(name);
  }
  return body.ok();
}

// Compilers for the other byte order allot bit-fields from the other end of each byte.
uint64_t mirror_each_byte(uint64_t bits) {
  bits = (bits & 0xf0f0f0f0f0f0f0f0) >> 4 | (bits & 0x0f0f0f0f0f0f0f0f) << 4;
  bits = (bits & 0xcccccccccccccccc) >> 2 | (bits & 0x3333333333333333) << 2;
  return (bits & 0xaaaaaaaaaaaaaaaa) >> 1 | (bits & 0x5555555555555555) << 1;
}

void set_version(std::string_view text, Metadata& metadata) {
  const size_t mark = text.find(kBeforeUnwinder);
  metadata.version = text.substr(0, mark);
  if (mark != std::string_view::npos) metadata.unwinder = text.substr(mark + std::strlen(kBeforeUnwinder));
}

}  // namespace

perf_event_attr decode_attr(std::string_view bytes, bool swapped) {
  char known[sizeof(perf_event_attr)] = {};
  bytes.copy(known, sizeof known);
  if (swapped) {
    // The width of each field. The word of flags is not reversed, but mirrored.
    constexpr int kFlags = 0;
    constexpr int kWidths[] = {4, 4, 8, 8, 8, 8, kFlags, 4, 4, 8, 8, 8, 8, 4, 4, 8, 4, 2, 2, 4, 4, 8};
    char* field = known;
    for (const int width : kWidths) {
      if (width == kFlags) {
        bytes_of(mirror_each_byte(load<uint64_t>(field))).copy(field, sizeof(uint64_t));
        field += sizeof(uint64_t);
      } else {
        std::reverse(field, field + width);
        field += width;
      }
    }
  }
  auto attr = load<perf_event_attr>(known);
  // Mirroring also exchanged the two bits of the one field that is wider than a bit.
  if (swapped) attr.precise_ip = (attr.precise_ip >> 1 | attr.precise_ip << 1) & 3;
  attr.size = sizeof attr;
  return attr;
}

bool decode_feature(unsigned feature, ByteReader body, Metadata& metadata) {
  if (body.at_end() && feature != kFeatureBranchStack) return true;  // perf could not find the fact
  switch (feature) {
    case kFeatureTracingData:
      metadata.tracing_data = body.rest();
      break;
    case kFeatureBuildId:
      return decode_build_ids(body, metadata);
    case kFeatureHostname:
      metadata.hostname = read_text(body);
      break;
    case kFeatureOsRelease:
      metadata.os_release = read_text(body);
      break;
    case kFeatureVersion:
      set_version(read_text(body), metadata);
      break;
    case kFeatureArch:
      metadata.arch = read_text(body);
      break;
    case kFeatureCpuDescription:
      metadata.cpu_description = read_text(body);
      break;
    case kFeatureCpuId:
      metadata.cpu_id = read_text(body);
      break;
    case kFeatureTotalMemory:
      metadata.total_memory_kb = body.u64();
      break;
    case kFeatureClockResolution:
      metadata.clock_resolution_nanos = body.u64();
      break;
    case kFeatureEventDescriptions:
      return decode_event_descriptions(body, metadata);
    case kFeatureSimpleperfFiles:
      return decode_simpleperf_files(body, metadata);
    case kFeatureSimpleperfFiles2:
      return decode_simpleperf_files2(body, metadata);
    case kFeatureSimpleperfInfo:
      return decode_simpleperf_info(body, metadata);
    case kFeatureCpuCount:
      metadata.cpus_available = body.u32();
      metadata.cpus_online = body.u32();
      break;
    case kFeatureCommandLine:
      read_list(body, metadata.command_line, [&] { return read_text(body); });
      break;
    case kFeaturePmuMappings:
      read_list(body, metadata.pmus, [&] { return std::pair<uint32_t, std::string>{body.u32(), read_text(body)}; });
      break;
    case kFeatureGroups:
      read_list(body, metadata.groups, [&] { return EventGroup{read_text(body), body.u32(), body.u32()}; });
      break;
    case kFeatureSampleTime:
      metadata.first_sample_time = body.u64();
      metadata.last_sample_time = body.u64();
      break;
    case kFeatureCompressed:
      body.skip(2 * sizeof(uint32_t));  // version and algorithm, of which there is one
      metadata.compression = {body.u32(), body.u32(), body.u32()};
      break;
    case kFeatureClockData:
      if (body.u32() == kClockDataVersion) metadata.clock = {body.u32(), body.u64(), body.u64()};
      break;
    default:
      metadata.other_features[feature] = body.rest();
  }
  return body.ok();
}

}  // namespace sonde::perfdata
