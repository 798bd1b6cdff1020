// Kernel events as Perfetto's FtraceEventBundles.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>

#include "sonde/perfetto/packet.h"
#include "sonde/timeline/trace.h"

namespace sonde::perfetto {

struct FtraceEncoding {
  bool compact_sched = true;
  bool symbolize = true;
  bool generic_events = true;
  // Perfetto reads a task's state by the kernel's version. Where the trace will not say that, states are renumbered as
  // Linux 4.4 had them, which is what it then assumes.
  bool kernel_is_known = true;
  size_t chunk_size = size_t{64} << 10;
};

class FtraceEncoder {
 public:
  FtraceEncoder(FtraceEncoding encoding, ChunkSink sink);
  ~FtraceEncoder();

  // Each CPU's events must come in order.
  void add(const timeline::Event& event);
  void flush();

 private:
  class Bundle;
  struct Shared;
  std::unique_ptr<Shared> shared_;
  absl::flat_hash_map<uint32_t, std::unique_ptr<Bundle>> bundles_;
};

}  // namespace sonde::perfetto
