#include <sys/utsname.h>

#include "sonde/base/progress.h"
#include "sonde/timeline/capture.h"
#include "sonde/timeline/model.h"
#include "sonde/timeline/spool.h"
#include "sonde/timeline/write.h"
#include "sonde/tracefs/run_control.h"
#include "support/command.h"
#include "support/trace_file.h"

namespace sonde::cmd {
namespace {

class Systrace : public Command {
 public:
  void declare(OptionTable& options) override {
    options.text({'o', "output", "FILE", "where to write: .html (default: trace.html), .txt or .perfetto-trace"},
                 output_);
    options.value({'t', "time", "SECONDS", "how long to trace (default: 5, or as long as the command runs)"},
                  [this](std::string_view text) -> Status {
                    duration_ = SONDE_TRY(parse_duration(text));
                    return duration_ != 0 ? Status() : fail("the time must be more than 0");
                  });
    options.value({'b', "buf-size", "KB", "the kernel's buffer for each CPU (default: 2048)"},
                  [this](std::string_view text) -> Status {
                    capture_.buffer_kb = SONDE_TRY(parse_size(text, 1024)) >> 10;
                    return capture_.buffer_kb != 0 ? Status() : fail("the buffer must be at least 1 KB");
                  });
    options.flag({'s', "no-cpu-sched", "", "leave out context switches and wakeups"}, no_sched_);
    options.flag({'F', "cpu-freq", "", "trace CPU and clock frequencies"}, frequency_);
    options.flag({'i', "cpu-idle", "", "trace CPU idle states"}, idle_);
    options.flag({'l', "cpu-load", "", "trace each CPU's load and the frequency governor"}, load_);
    options.flag({'d', "disk", "", "trace disk requests and ext4's syncs"}, disk_);
    options.flag({'w', "workqueue", "", "trace the kernel's workqueues"}, workqueue_);
    options.flag({'g', "gpu", "", "trace i915 and vertical blanks"}, gpu_);
    options.list({'e', "trace-event", "LIST", "also trace these events: system/name, with wildcards"}, events_, ',');
    options.parsed({'p', "pid", "LIST", "trace only these processes and their new children"}, pids_, parse_id_list);
    options.text({'f', "filter", "FILTER", "keep the sched events that match, in the kernel's filter syntax"},
                 capture_.sched_filter);
  }

  Result<int> run(Invocation& invocation) override {
    Console& console = invocation.console;
    const auto format = timeline::format_for_path(output_);
    if (!format)
      return usage_error("the name '{}' does not say which format to write", output_)
          .with_hint("end it in .html, .txt or .perfetto-trace");
    if (!invocation.operands.empty() && invocation.separator != 0)
      return usage_error("unexpected argument '{}'", invocation.operands[0])
          .with_hint("put a command after --; categories are flags, which -h lists");
    if (duration_ == 0 && invocation.operands.empty()) duration_ = 5 * kNanosPerSecond;

    tracefs::RunControl control = SONDE_TRY(tracefs::RunControl::create(invocation.operands));
    const auto session = SONDE_TRY(tracefs::Session::open(SONDE_TRY(tracefs::Tracefs::open())));
    SONDE_TRY(choose_events(SONDE_TRY(timeline::EventCatalog::of(session->tracefs())), console));
    capture_.tids = SONDE_TRY(tracefs::threads_of(pids_));
    if (const auto command = control.command_pid(); command && !pids_.empty()) capture_.tids.push_back(*command);
    TraceFile file = SONDE_TRY(TraceFile::open(output_));
    timeline::Trace trace;
    const uint64_t lost = SONDE_TRY(record(*session, control, trace, console));
    timeline::TaskDirectory tasks(session->tracefs());
    trace.find_task = [&tasks](int32_t tid) { return tasks.find(tid); };
    const int status = control.finish();

    SONDE_TRY(file.begin());
    Output out(file.fd(), output_);
    timeline::write_trace(trace, *format, base_name(output_), out);
    SONDE_TRY(out.flush());
    for (const timeline::Warning& warning : trace.warnings) console.warn(warning.message, warning.hint);
    if (lost != 0)
      console.warn(fmt::format("{} events were lost because the kernel's buffer overran", format_count(lost)),
                   fmt::format("enlarge it with -b {}, or trace fewer events",
                               std::max<uint64_t>(capture_.buffer_kb * 4, 2048)));
    console.note(fmt::format("wrote {} events to {} ({})", format_count(trace.totals().events), output_,
                             format_size(file.size())));
    SONDE_TRY(session->restore());
    return status;
  }

 private:
  Status choose_events(const timeline::EventCatalog& catalog, const Console& console) {
    struct Category {
      bool wanted;
      std::string_view name, events;  // no name for those that are taken only where they exist
    };
    const Category categories[] = {
        {!no_sched_, "scheduling", "sched/sched_switch sched/sched_wakeup"},
        {frequency_, "--cpu-freq", "power/cpu_frequency"},
        {frequency_, "", "power/clock_set_rate"},
        {idle_, "--cpu-idle", "power/cpu_idle"},
        {load_, "--cpu-load's governor", "cpufreq_interactive/* power/pstate_sample amd_cpu/amd_pstate_perf"},
        {disk_, "--disk's ext4", "ext4/ext4_sync_file_enter ext4/ext4_sync_file_exit"},
        {disk_, "--disk's block", "block/block_rq_issue block/block_rq_complete"},
        {workqueue_, "--workqueue", "workqueue/*"},
        {gpu_, "--gpu", "i915/* drm/drm_vblank_event"},
        {true, "", "memory_bus/* sync/* sync_trace/*"}};
    const auto add = [&](std::string_view pattern) {
      const std::vector<std::string> found = catalog.match(pattern);
      capture_.events.insert(capture_.events.end(), found.begin(), found.end());
      return !found.empty();
    };
    for (const std::string& pattern : events_)
      if (!add(pattern) && !add(pattern + "/*"))
        return usage_error("this kernel has no event '{}'", pattern).with_hint(catalog.suggestion(pattern));
    for (const Category& category : categories) {
      bool found = !category.wanted;
      for (const std::string_view pattern : split(category.events, ' ')) found |= category.wanted && add(pattern);
      if (!found && !category.name.empty())
        console.warn(fmt::format("this kernel has none of the {} events ({})", category.name, category.events));
    }
    return {};
  }

  // Returns how many events the kernel dropped.
  Result<uint64_t> record(tracefs::Session& session, tracefs::RunControl& control, timeline::Trace& trace,
                          const Console& console) {
    constexpr uint64_t kPeriod = 100'000'000;
    auto spool = SONDE_TRY(timeline::PageSpool::create(output_ == "-" ? "" : std::string(directory_name(output_))));
    auto capture = SONDE_TRY(timeline::Capture::open(session, capture_, console));
    const auto keep = [&spool](uint32_t ring, uint32_t cpu, std::string_view page) { spool.add(ring, cpu, page); };
    uint64_t measured_at = 0;
    auto measure_load = [&, meter = timeline::LoadMeter()]() mutable -> Status {
      measured_at = monotonic_nanos();
      if (!load_) return {};
      for (const auto& [cpu, percent] : meter.measure(SONDE_TRY(read_file("/proc/stat"))))
        SONDE_TRY(capture.mark(timeline::cpu_load_marker(cpu, percent)));
      return {};
    };
    SONDE_TRY(measure_load());
    SONDE_TRY(capture.start());
    console.note(control.command_pid() ? "tracing"
                                       : fmt::format("tracing for {:g} seconds: Ctrl-C stops early",
                                                     static_cast<double>(duration_) / 1e9));
    SONDE_TRY(control.start(duration_));
    for (bool more = false; !spool.failed() && control.wait(capture.descriptors(), more ? 0 : kPeriod);) {
      more = SONDE_TRY(capture.read_some(keep));
      if (monotonic_nanos() - measured_at >= kPeriod) SONDE_TRY(measure_load());
    }
    SONDE_TRY(measure_load());
    SONDE_TRY(capture.stop(keep));
    SONDE_TRY(spool.finish(capture.add_decoder(trace), trace));
    if (utsname system{}; ::uname(&system) == 0) trace.kernel_release = system.release;
    trace.partial_schedule = !pids_.empty() || !capture_.sched_filter.empty();
    return capture.lost();
  }

  std::string output_ = "trace.html";
  uint64_t duration_ = 0;
  timeline::CaptureOptions capture_;
  std::vector<std::string> events_;
  std::vector<int> pids_;
  bool no_sched_ = false, frequency_ = false, idle_ = false, load_ = false, disk_ = false, workqueue_ = false,
       gpu_ = false;
};

}  // namespace

CommandInfo systrace_command() {
  return {"systrace", "Record a timeline of scheduling, disk and power events", "[OPTIONS] [-- COMMAND...]",
          create<Systrace>};
}

}  // namespace sonde::cmd
