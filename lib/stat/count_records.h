// The bodies of the records of `stat record`.
#pragma once

#include <cstdint>

namespace sonde::counting {

// What a counter has counted since the start.
struct StoredReading {
  uint64_t id;
  int32_t cpu;
  uint32_t thread;  // an index into the thread map
  uint64_t value, enabled, running;
};

// It follows each set of readings.
struct StoredRound {
  enum Kind : uint64_t { kInterval, kFinal };
  uint64_t kind, nanos;
};

struct StoredThread {
  int64_t tid;
  char name[16];
};

// What a record of kRecordEventUpdate gives, before the id of its event.
enum EventUpdate : uint64_t { kUpdateUnit, kUpdateScale };

}  // namespace sonde::counting
