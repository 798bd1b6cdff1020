#include "support/record_filerw.h"

#include <ctime>

#include "sonde/bpf/file_io.h"
#include "sonde/capture/limits.h"
#include "support/file_sink.h"

namespace sonde::cmd {
namespace {

// All CPUs share the direct ring and its lock, so the whole system is better off with a ring for each.
bool suits_direct_ring(const CaptureOptions& options, bool has_command) {
  const capture::Target& target = options.target.target;
  const bool follows_tasks = (has_command || target.attaches()) && !options.target.all_cpus && target.cpus.empty() &&
                             options.events.cgroups.empty();
  return follows_tasks && options.stacks == Stacks::kNone && !options.off_cpu && options.delay_nanos == 0 &&
         options.sampling.clock.value_or(CLOCK_MONOTONIC) == CLOCK_MONOTONIC && capture::in_initial_pid_namespace();
}

class RecordFilerw : public Command {
 public:
  void declare(OptionTable& options) override {
    options.flag({0, "all-files", "", "also pipes, sockets, terminals and devices"}, all_files_);
    options_.declare(options);
  }

  Result<int> run(Invocation& invocation) override {
    CaptureOptions& capture = options_.capture;
    capture::Target& target = capture.target.target;
    if (!target.tids.empty())
      return usage_error("filerw traces whole processes").with_hint("use -p, and report on the thread's id");
    if (capture.events.all_user || capture.events.all_kernel)
      return usage_error("--all-user and --all-kernel do not apply to filerw");
    SONDE_TRY(bpf::check_requirements());
    target.descendants = !target.pids.empty() && !capture.target.no_inherit;
    capture.sampling.cpu = true;
    EventFeed feed{bpf::file_io_program(all_files_), bpf::describe_file_io};
    // A program can make a million calls a second, and with stacks each takes a whole window of the ring.
    const uint64_t ring_bytes = uint64_t{capture.stacks == Stacks::kNone ? 16U : 128U} << 20;
    if (suits_direct_ring(capture, !invocation.operands.empty())) {
      feed.program.direct_ring_bytes = capture.sampling.ring_bytes ? capture.sampling.ring_bytes : 2 * ring_bytes;
      capture.sampling.clock = CLOCK_MONOTONIC;
    } else {
      capture.sampling.desired_ring_bytes = ring_bytes;
    }
    return record_to_file(options_, invocation.operands, invocation, &feed);
  }

 private:
  RecordOptions options_;
  bool all_files_ = false;
};

}  // namespace

CommandInfo record_filerw_command() {
  return {"script record filerw", "Record reads and writes of files", "[OPTIONS] [-- COMMAND [ARGUMENT...]]",
          create<RecordFilerw>};
}

}  // namespace sonde::cmd
