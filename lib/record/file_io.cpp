#include "sonde/bpf/file_io.h"

#include <ctime>

#include "sonde/capture/limits.h"
#include "sonde/record/options.h"

namespace sonde::record {
namespace {

// A program can make a million calls a second, and with stacks each takes a whole window of the ring.
constexpr uint64_t kFileIoRing = uint64_t{16} << 20;
constexpr uint64_t kFileIoRingWithStacks = uint64_t{128} << 20;
constexpr uint64_t kFileIoDirectRing = uint64_t{32} << 20;

// All CPUs share the direct ring and its lock, so the whole system is better off with a ring for each.
bool suits_direct_ring(const RecorderOptions& options, bool has_command) {
  const capture::Target& target = options.target.target;
  const bool follows_tasks = (has_command || target.attaches()) && !options.target.all_cpus && target.cpus.empty() &&
                             options.events.cgroups.empty();
  const bool clock_suits = !options.sampling.clock || *options.sampling.clock == CLOCK_MONOTONIC;
  return follows_tasks && clock_suits && options.stacks == Stacks::kNone && !options.off_cpu &&
         options.delay_nanos == 0 && capture::in_initial_pid_namespace();
}

}  // namespace

Status trace_file_io(RecorderOptions& options, bool has_command, bool all_files) {
  capture::Target& target = options.target.target;
  capture::SamplingOptions& sampling = options.sampling;
  if (!target.tids.empty())
    return usage_error("filerw traces whole processes").with_hint("use -p, and report on the thread's id");
  if (options.events.all_user || options.events.all_kernel)
    return usage_error("--all-user and --all-kernel do not apply to filerw");
  SONDE_TRY(bpf::check_requirements());
  target.descendants = !target.pids.empty() && !options.target.no_inherit;
  sampling.cpu = true;
  options.feed = EventFeed{bpf::file_io_program(all_files), bpf::describe_file_io};
  if (suits_direct_ring(options, has_command)) {
    options.feed->program.direct_ring_bytes = sampling.ring_bytes ? sampling.ring_bytes : kFileIoDirectRing;
    sampling.clock = CLOCK_MONOTONIC;
  } else {
    sampling.desired_ring_bytes = options.stacks == Stacks::kNone ? kFileIoRing : kFileIoRingWithStacks;
  }
  return {};
}

}  // namespace sonde::record
