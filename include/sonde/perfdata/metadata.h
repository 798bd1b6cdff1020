// Everything in a perf.data file but its records: the events and the feature sections.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sonde/base/bytes.h"
#include "sonde/base/result.h"
#include "sonde/perfdata/format.h"

namespace sonde::perfdata {

struct Event {
  perf_event_attr attr{};
  std::string name;
  std::vector<uint64_t> ids;
};

struct BuildId {
  std::string path;
  std::string id;  // raw bytes, at most 20
  uint16_t cpu_mode = PERF_RECORD_MISC_USER;
};

struct EventGroup {
  std::string name;
  uint32_t leader = 0;
  uint32_t members = 0;
};

struct Compression {
  uint32_t level = 1;
  uint32_t ratio = 0;
  uint32_t ring_size = 0;  // perf sizes its decompression buffer by this
};

// One moment, on the wall clock and on the recording's clock.
struct ClockData {
  uint32_t clock_id = 0;
  uint64_t wall_nanos = 0;
  uint64_t clock_nanos = 0;
};

// The symbols that simpleperf stores for an object.
struct EmbeddedObject {
  struct Symbol {
    uint64_t address, size;
    std::string name;
  };
  enum Type : uint32_t { kKernel = 0, kKernelModule = 1, kElf = 2, kDex = 3, kSymbolMap = 4 };

  uint32_t type = kElf;
  uint64_t lowest_address = 0;
  std::optional<uint64_t> offset_of_lowest_address;
  std::vector<Symbol> symbols;
};

// Empty strings, empty lists and zeros mean that the file does not say.
struct Metadata {
  std::vector<Event> events;
  std::vector<EventGroup> groups;
  std::vector<BuildId> build_ids;
  std::string tracing_data;
  std::string hostname, os_release, version, arch, cpu_description, cpu_id;
  std::string unwinder;  // "kernel" or "copy", where sonde unwound while recording; it is stored after the version
  uint32_t cpus_available = 0, cpus_online = 0;
  uint64_t total_memory_kb = 0;
  std::vector<std::string> command_line;
  std::vector<std::pair<uint32_t, std::string>> pmus;
  uint64_t first_sample_time = 0, last_sample_time = 0;
  uint64_t clock_resolution_nanos = 0;
  std::optional<ClockData> clock;
  std::optional<Compression> compression;
  std::map<unsigned, std::string> other_features;  // kept, and written, as they are

  std::string embedded_kallsyms;
  std::map<std::string, EmbeddedObject, std::less<>> embedded_objects;

  bool written_by_sonde() const { return version.starts_with("sonde"); }
};

// The body of each feature that `metadata` has, by feature number.
std::map<unsigned, std::string> encode_features(const Metadata& metadata);
// One entry of the build-id feature, which is also a record of type kRecordBuildId.
std::string encode_build_id(const BuildId& entry);

// False where the body is malformed.
bool decode_feature(unsigned feature, ByteReader body, Metadata& metadata);
// An attr of any size and byte order. What we do not know is dropped.
perf_event_attr decode_attr(std::string_view bytes, bool swapped);

// The name perf gives an event whose file has none, such as "cycles:u".
std::string generic_event_name(const perf_event_attr& attr);

}  // namespace sonde::perfdata
