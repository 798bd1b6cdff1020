#include "sonde/record/busy_program.h"

#include <ctime>

namespace sonde::record {
namespace {

// There can be a million calls or switches a second, and with stacks each takes a whole window of the ring.
constexpr uint64_t kBusyRing = uint64_t{16} << 20;
constexpr uint64_t kBusyRingWithStacks = uint64_t{128} << 20;
constexpr uint64_t kBusyDirectRing = uint64_t{32} << 20;

// All CPUs share the direct ring and its lock, so the whole system is better off with a ring for each.
bool suits_direct_ring(const RecorderOptions& options, bool has_command) {
  const capture::Target& target = options.target.target;
  const bool follows_tasks = (has_command || target.attaches()) && !options.target.all_cpus && target.cpus.empty() &&
                             options.events.cgroups.empty();
  const bool clock_suits = !options.sampling.clock || *options.sampling.clock == CLOCK_MONOTONIC;
  return follows_tasks && clock_suits && options.stacks == Stacks::kNone && !options.off_cpu &&
         options.delay_nanos == 0;
}

}  // namespace

void ask_for_busy_rings(RecorderOptions& options) {
  const uint64_t wanted = options.stacks == Stacks::kNone ? kBusyRing : kBusyRingWithStacks;
  options.sampling.desired_ring_bytes = std::max(options.sampling.desired_ring_bytes, wanted);
}

void feed_busy_program(EventFeed feed, bool has_command, RecorderOptions& options) {
  capture::SamplingOptions& sampling = options.sampling;
  sampling.cpu = true;
  if (suits_direct_ring(options, has_command)) {
    feed.program.direct_ring_bytes = sampling.ring_bytes ? sampling.ring_bytes : kBusyDirectRing;
    sampling.clock = CLOCK_MONOTONIC;
  } else {
    ask_for_busy_rings(options);
  }
  options.feed = std::move(feed);
}

}  // namespace sonde::record
