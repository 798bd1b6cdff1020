#include "sonde/timeline/systrace.h"

#include <sys/utsname.h>

#include <algorithm>

#include "sample_recording.h"
#include "sonde/base/replaced_file.h"
#include "sonde/base/run_loop.h"
#include "sonde/base/text.h"
#include "sonde/timeline/load_meter.h"
#include "sonde/timeline/model.h"
#include "sonde/timeline/spool.h"
#include "sonde/timeline/task_directory.h"

namespace sonde::timeline {
namespace {

Result<CaptureOptions> capture_options(const SystraceOptions& options, const tracefs::Tracefs& tracefs,
                                       std::optional<int> command, const Console& console) {
  ChosenEvents events = SONDE_TRY(choose_events(options, SONDE_TRY(EventCatalog::of(tracefs))));
  console.show(events.warnings);
  std::vector<int> tids = SONDE_TRY(tracefs::threads_of(options.pids));
  if (command && !options.pids.empty()) tids.push_back(*command);
  return CaptureOptions{std::move(events.names), std::move(tids), options.sched_filter, options.buffer_kb};
}

Status start_systrace_run(const SystraceOptions& options, RunLoop& loop, const Console& console) {
  constexpr uint64_t kDefaultDuration = 5 * kNanosPerSecond;
  if (!options.command.empty()) {
    console.note("tracing");
    return loop.start(options.duration_nanos);
  }
  const uint64_t duration = options.duration_nanos != 0 ? options.duration_nanos : kDefaultDuration;
  console.note(fmt::format("tracing for {:g} seconds: Ctrl-C stops early",
                           static_cast<double>(duration) / static_cast<double>(kNanosPerSecond)));
  return loop.start(duration);
}

bool has_partial_schedule(const SystraceOptions& options) {
  return !options.pids.empty() || !options.sched_filter.empty();
}

std::string running_kernel_release() {
  utsname system{};
  return ::uname(&system) == 0 ? system.release : "";
}

Result<PageSpool> create_spool(const SystraceOptions& options, const Capture& capture) {
  PageSpool spool = SONDE_TRY(PageSpool::create(options.output, SONDE_TRY(capture.tracing_data())));
  spool.add(SpoolEntry::Kind::kKernelRelease, running_kernel_release());
  spool.add(SpoolEntry::Kind::kBootId, running_boot_id());
  if (has_partial_schedule(options)) spool.add(SpoolEntry::Kind::kPartialSchedule, "");
  spool.save();
  return spool;
}

// Only a run that is killed needs these, and the kernel is slow to list them, so it is done less and less often.
void spool_tasks_after(uint64_t delay_nanos, const tracefs::Tracefs& tracefs, RunLoop& loop, PageSpool& spool) {
  loop.after(delay_nanos, [delay_nanos, &tracefs, &loop, &spool] {
    spool.add(SpoolEntry::Kind::kTaskNames, tracefs.read("saved_cmdlines").value_or(""));
    spool.add(SpoolEntry::Kind::kProcessIds, tracefs.read("saved_tgids").value_or(""));
    spool_tasks_after(2 * delay_nanos, tracefs, loop, spool);
    return Status();
  });
}

// Until the run ends, or the spool is full.
Status capture_pages(const SystraceOptions& options, Capture& capture, RunLoop& loop, PageSpool& spool,
                     const Console& console) {
  constexpr uint64_t kPeriod = 100 * kNanosPerMilli;
  const auto keep = [&spool](uint32_t ring, uint32_t cpu, std::string_view page) { spool.add(ring, cpu, page); };
  LoadMeter meter;
  const auto mark_loads = [&]() -> Status {
    if (!options.load) return {};
    for (const auto& [cpu, percent] : meter.measure(SONDE_TRY(read_file("/proc/stat"))))
      SONDE_TRY(capture.mark(cpu_load_marker(cpu, percent)));
    return {};
  };
  SONDE_TRY(mark_loads());
  SONDE_TRY(capture.start());
  SONDE_TRY(start_systrace_run(options, loop, console));
  if (options.load) loop.every(kPeriod, mark_loads);
  bool behind = false;
  while (!spool.failed() && SONDE_TRY(loop.wait(capture.descriptors(), behind ? 0 : kPeriod))) {
    behind = SONDE_TRY(capture.read_some(keep));
    spool.save();
  }
  SONDE_TRY(mark_loads());
  return capture.stop(keep);
}

Notice overrun_notice(uint64_t lost, uint64_t buffer_kb) {
  constexpr uint64_t kGrowth = 4;
  return {fmt::format("{} events were lost because the kernel's buffer overran", format_count(lost)),
          fmt::format("enlarge it with -b {}, or trace fewer events",
                      std::max(buffer_kb * kGrowth, CaptureOptions::kDefaultBufferKb))};
}

Error with_advice_on_spool(Error error, PageSpool& spool, const SampleRecording* samples = nullptr) {
  if (!spool.has_pages()) spool.remove().take();  // the first error is the one to tell
  std::vector<std::string> kept;
  if (path_exists(spool.path())) kept.push_back(spool.path());
  if (samples && path_exists(samples->path())) kept.push_back(samples->path());
  if (kept.empty()) return error;
  return std::move(error).with_hint(
      fmt::format("what was captured is in {}: view it with 'sonde convert -i {} --to timeline -o OUT', where there is "
                  "room for OUT",
                  join(kept, " and "), join(kept, " -i ")));
}

// Null where no samples are wanted.
Result<std::unique_ptr<SampleRecording>> start_sampling(const SystraceOptions& options, RunLoop& loop, PageSpool& spool,
                                                        const Console& console) {
  if (!options.samples) return std::unique_ptr<SampleRecording>();
  std::vector<int> pids = options.pids;
  if (!pids.empty() && loop.command_pid()) pids.push_back(*loop.command_pid());
  auto samples = SampleRecording::open(options.output, std::move(pids), console);
  Status started = samples ? (*samples)->start(loop) : samples.error();
  if (!started) return with_advice_on_spool(started.take_error().within("--samples"), spool);
  return samples;
}

}  // namespace

Result<ChosenEvents> choose_events(const SystraceOptions& options, const EventCatalog& catalog) {
  struct Category {
    bool wanted;
    std::string_view name;  // empty for those that are taken only where they exist
    std::string_view events;
  };
  const Category categories[] = {
      {!options.no_sched, "scheduling", "sched/sched_switch sched/sched_wakeup sched/sched_waking"},
      {options.frequency, "--cpu-freq", "power/cpu_frequency"},
      {options.frequency, "", "power/clock_set_rate"},
      {options.idle, "--cpu-idle", "power/cpu_idle"},
      {options.load, "--cpu-load's governor", "cpufreq_interactive/* power/pstate_sample amd_cpu/amd_pstate_perf"},
      {options.disk, "--disk's ext4", "ext4/ext4_sync_file_enter ext4/ext4_sync_file_exit"},
      {options.disk, "--disk's block", "block/block_rq_issue block/block_rq_complete"},
      {options.workqueue, "--workqueue", "workqueue/*"},
      {options.gpu, "--gpu", "i915/* drm/drm_vblank_event"},
      {true, "", "memory_bus/* sync/* sync_trace/*"}};
  ChosenEvents chosen;
  for (const std::string& pattern : options.events)
    if (!catalog.add_matches(pattern, chosen.names) && !catalog.add_matches(pattern + "/*", chosen.names))
      return usage_error("this kernel has no event '{}'", pattern).with_hint(catalog.suggestion(pattern));
  for (const Category& category : categories) {
    if (!category.wanted) continue;
    const size_t count_before = chosen.names.size();
    for (const std::string_view pattern : split(category.events, ' ')) catalog.add_matches(pattern, chosen.names);
    if (chosen.names.size() == count_before && !category.name.empty())
      chosen.warnings.push_back(
          {fmt::format("this kernel has none of the {} events ({})", category.name, category.events)});
  }
  return chosen;
}

Result<int> run_systrace(const SystraceOptions& options, const TraceWriter& write, const Console& console) {
  RunLoop loop = SONDE_TRY(tracefs::create_tracing_loop(options.command));
  const auto session = SONDE_TRY(tracefs::Session::open(SONDE_TRY(tracefs::Tracefs::open())));
  CaptureOptions wanted = SONDE_TRY(capture_options(options, session->tracefs(), loop.command_pid(), console));
  ReplacedFile file = SONDE_TRY(ReplacedFile::open(options.output));
  Capture capture = SONDE_TRY(Capture::open(*session, std::move(wanted), console));
  PageSpool spool = SONDE_TRY(create_spool(options, capture));
  spool_tasks_after(kNanosPerSecond / 2, session->tracefs(), loop, spool);
  const std::unique_ptr<SampleRecording> samples = SONDE_TRY(start_sampling(options, loop, spool, console));
  Status captured = capture_pages(options, capture, loop, spool, console);
  const Status sampled = samples ? samples->stop() : Status();
  if (!captured) return with_advice_on_spool(captured.take_error(), spool, samples.get());
  if (!sampled) console.warn("sampling ended early: " + sampled.error().message, sampled.error().hint);

  Trace trace;
  SONDE_TRY(spool.finish(capture.add_decoder(trace), trace));
  trace.kernel_release = running_kernel_release();
  trace.partial_schedule = has_partial_schedule(options);
  TaskDirectory tasks(session->tracefs());
  trace.find_task = [&tasks](int32_t tid) { return tasks.find(tid); };
  const int status = loop.finish(console);

  uint64_t sample_count = 0;
  const auto write_trace = [&](Output& out) -> Status {
    const auto write_bytes = [&out](const std::string& bytes) { out.write(bytes); };
    if (samples) sample_count = SONDE_TRY(samples->play(*options.samples, write_bytes, trace));
    return write(trace, base_name(options.output), out);
  };
  if (Status written = file.fill(write_trace, console); !written)
    return with_advice_on_spool(written.take_error(), spool, samples.get());
  SONDE_TRY(spool.remove());
  if (samples) SONDE_TRY(samples->remove());
  console.show(trace.warnings);
  if (capture.lost() != 0) console.show(overrun_notice(capture.lost(), options.buffer_kb));
  const std::string and_samples = samples ? fmt::format(" and {} samples", format_count(sample_count)) : "";
  console.note(fmt::format("wrote {} events{} to {} ({})", format_count(trace.totals().events), and_samples,
                           file.path(), format_size(file.size())));
  SONDE_TRY(session->restore());
  return status;
}

}  // namespace sonde::timeline
