#include "sonde/bpf/file_io.h"

#include <ctime>

#include "sonde/record/busy_program.h"
#include "sonde/record/options.h"

namespace sonde::record {

Status trace_file_io(RecorderOptions& options, bool has_command, bool all_files) {
  capture::Target& target = options.target.target;
  if (!target.tids.empty())
    return usage_error("filerw traces whole processes").with_hint("use -p, and report on the thread's id");
  if (options.events.all_user || options.events.all_kernel)
    return usage_error("--all-user and --all-kernel do not apply to filerw");
  SONDE_TRY(bpf::check_requirements());
  target.descendants = !target.pids.empty() && !options.target.no_inherit;
  feed_busy_program({bpf::file_io_program(all_files), bpf::describe_file_io}, has_command, options);
  return {};
}

}  // namespace sonde::record
