// Takes binary pages out of a buffer's per-CPU rings.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "sonde/base/run_loop.h"
#include "sonde/tracefs/session.h"
#include "sonde/tracefs/tracing_data.h"

namespace sonde::tracefs {

struct CpuStats {
  uint32_t cpu = 0;
  uint64_t entries = 0, overrun = 0, commit_overrun = 0, dropped = 0, read_events = 0;

  uint64_t lost() const { return overrun + commit_overrun + dropped; }
};

class RingReader {
 public:
  // The page is cut to the part that is used, and valid during the call only.
  using PageHandler = std::function<void(uint32_t cpu, std::string_view page)>;

  static Result<RingReader> open(const Buffer& buffer);

  // Readable once a ring has filled to the buffer's watermark.
  std::vector<int> descriptors() const;
  // One pass over the CPUs, of bounded length. Returns the CPUs that have more waiting.
  Result<std::vector<uint32_t>> read_some(const PageHandler& handle);
  // Until every ring is empty. Turn tracing off first.
  Status read_rest(const PageHandler& handle);

  std::vector<CpuStats> stats() const;
  uint64_t lost() const;

 private:
  struct Ring {
    uint32_t cpu;
    UniqueFd fd;
  };

  explicit RingReader(Buffer buffer) : buffer_(std::move(buffer)) {}
  // The bytes used in the page that was handled; 0 where the ring is empty.
  Result<size_t> read_page(const Ring& ring, const PageHandler& handle);

  Buffer buffer_;
  std::vector<Ring> rings_;
  std::string page_;
};

// The loop for a run that reads rings. Create it before the Session, whose pipe a held command would otherwise keep
// open.
Result<RunLoop> create_tracing_loop(const std::vector<std::string>& command);

// Reads the running kernel's format of an event, and keeps it in `data`.
Result<const EventFormat*> load_format(const Tracefs& tracefs, std::string_view system, std::string_view name,
                                       TracingData& data);

}  // namespace sonde::tracefs
