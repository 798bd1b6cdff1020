#include "feature_body.h"
#include "record_fields.h"
#include "sonde/perfdata/metadata.h"

namespace sonde::perfdata {
namespace {

constexpr size_t kLongestStoredPath = 4096;
constexpr int32_t kHostMachine = -1;  // as opposed to a guest's pid
constexpr uint32_t kWrittenClockDataVersion = 1;
constexpr uint32_t kCompressionVersion = 0;
constexpr uint32_t kZstdCompression = 1;

std::string encode_event_descriptions(const std::vector<Event>& events) {
  FeatureBody body;
  body.u32(events.size()).u32(sizeof(perf_event_attr));
  for (const Event& event : events) {
    append_bytes(body.bytes, event.attr);
    body.u32(event.ids.size()).text(event.name);
    for (const uint64_t id : event.ids) body.u64(id);
  }
  return body.bytes;
}

}  // namespace

std::string encode_build_id(const BuildId& entry) {
  const std::string_view path = std::string_view(entry.path).substr(0, kLongestStoredPath);
  // Room for the longest id, then its size, then padding.
  std::string id = entry.id.substr(0, kLongestBuildId);
  const auto id_size = static_cast<char>(id.size());
  id.resize(kLongestBuildId);
  id.push_back(id_size);
  id.append(kBytesAfterBuildIdSize, '\0');
  const size_t padded = align_up(path.size() + 1, kStringAlignment);
  std::string record;
  append_bytes(record, perf_event_header{kRecordBuildId, static_cast<uint16_t>(entry.cpu_mode | kMiscBuildIdSize),
                                         static_cast<uint16_t>(sizeof(perf_event_header) + sizeof kHostMachine +
                                                               id.size() + padded)});
  append_bytes(record, kHostMachine);
  return record.append(id).append(path).append(padded - path.size(), '\0');
}

std::map<unsigned, std::string> encode_features(const Metadata& metadata) {
  std::map<unsigned, std::string> features = metadata.other_features;
  const auto put = [&](Feature feature, std::string body) {
    if (!body.empty()) features[feature] = std::move(body);
  };
  const auto put_text = [&](Feature feature, const std::string& text) {
    if (!text.empty()) put(feature, FeatureBody().text(text).bytes);
  };
  put(kFeatureTracingData, metadata.tracing_data);
  for (const BuildId& entry : metadata.build_ids) features[kFeatureBuildId] += encode_build_id(entry);
  put_text(kFeatureHostname, metadata.hostname);
  put_text(kFeatureOsRelease, metadata.os_release);
  put_text(kFeatureVersion,
           metadata.unwinder.empty() ? metadata.version : metadata.version + kBeforeUnwinder + metadata.unwinder);
  put_text(kFeatureArch, metadata.arch);
  put_text(kFeatureCpuDescription, metadata.cpu_description);
  put_text(kFeatureCpuId, metadata.cpu_id);
  if (metadata.cpus_available)
    put(kFeatureCpuCount, FeatureBody().u32(metadata.cpus_available).u32(metadata.cpus_online).bytes);
  if (metadata.total_memory_kb) put(kFeatureTotalMemory, FeatureBody().u64(metadata.total_memory_kb).bytes);
  put(kFeatureCommandLine, encode_list(metadata.command_line, [](auto& body, auto& word) { body.text(word); }));
  put(kFeatureEventDescriptions, encode_event_descriptions(metadata.events));
  put(kFeaturePmuMappings,
      encode_list(metadata.pmus, [](auto& body, auto& pmu) { body.u32(pmu.first).text(pmu.second); }));
  put(kFeatureGroups, encode_list(metadata.groups, [](auto& body, auto& group) {
        body.text(group.name).u32(group.leader).u32(group.members);
      }));
  if (metadata.last_sample_time)
    put(kFeatureSampleTime, FeatureBody().u64(metadata.first_sample_time).u64(metadata.last_sample_time).bytes);
  if (metadata.clock_resolution_nanos)
    put(kFeatureClockResolution, FeatureBody().u64(metadata.clock_resolution_nanos).bytes);
  if (const auto& clock = metadata.clock)
    put(kFeatureClockData, FeatureBody()
                               .u32(kWrittenClockDataVersion)
                               .u32(clock->clock_id)
                               .u64(clock->wall_nanos)
                               .u64(clock->clock_nanos)
                               .bytes);
  if (const auto& zstd = metadata.compression)
    put(kFeatureCompressed, FeatureBody()
                                .u32(kCompressionVersion)
                                .u32(kZstdCompression)
                                .u32(zstd->level)
                                .u32(zstd->ratio)
                                .u32(zstd->ring_size)
                                .bytes);
  return features;
}

}  // namespace sonde::perfdata
