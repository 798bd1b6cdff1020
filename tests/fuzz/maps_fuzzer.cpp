// The text of /proc/PID/maps, whose paths the observed programs choose.
#include <cstdlib>

#include "sonde/capture/synthesis.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace sonde;
  const capture::Synthesizer synthesizer(perfdata::SampleLayout(perf_event_attr{}), 1);
  const std::string records = synthesizer.maps(1, {reinterpret_cast<const char*>(data), size}, true);
  perfdata::for_each_record(records, [](perfdata::Record record) {
    if (record.type() != PERF_RECORD_MMAP2 || record.size() % 8 != 0) std::abort();
  });
  return 0;
}
