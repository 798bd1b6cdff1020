#include "support/record_options.h"
#include <unistd.h>
#include "sonde/capture/sample_fields.h"

namespace sonde::cmd {

namespace {

void declare_capture(OptionTable& options, record::RecorderOptions& recorder) {
  declare_events(options, recorder.events);
  declare_target(options, recorder.target);
  declare_sampling(options, recorder);
  options.flag({0, "strict-freq", "", "fail, instead of lowering it, where -F is above the kernel's limit"},
               recorder.strict_frequency);
  options.flag({0, "off-cpu", "", "also record the time that threads spend blocked, by stack"}, recorder.off_cpu);
  options.action({0, "wakers", "", "the same, and the stack of whoever ends each sleep"}, [&recorder] {
    recorder.off_cpu = true;
    recorder.keeps_wakers = true;
  });
  options.newcomer();
  declare_control(options, recorder.delay_nanos, recorder.starts_disabled, recorder.control);
  options.flag({0, "per-thread", "", "the same as -i"}, recorder.target.no_inherit);
  options.attempt({0, "exclude-perf", "", "drop sonde's own hits of the tracepoints in the -e before it"}, [&recorder] {
    // Its threads do not exist yet, but will have its name.
    return recorder.events.add_filter(fmt::format("COMM != \"{}\"", capture::status_field(::getpid(), "Name")));
  });
  options.parsed({0, "synth", "no|all|task|mmap|cgroup", "what to say of things that were there before (default: all)"},
                 recorder.synthesis, record::parse_synthesis);
  options.parsed({0, "duration", "TIME", "stop after sampling this long, as in 10, 500ms or 2m"},
                 recorder.duration_nanos, record::parse_time_limit);
  options.parsed({'k', "clockid", "CLOCK", "stamp records with this clock, such as monotonic"}, recorder.sampling.clock,
                 record::parse_clock);
  options.flag(runtime_environment_option(), recorder.keeps_environment);
  options.flag({0, "switch-events", "", "record context switches"}, recorder.sampling.switch_events);
}

void declare_registers(OptionTable& options, const OptionName& name, uint64_t& mask) {
  options.attached_value(name, [&mask](std::optional<std::string_view> text) -> Status {
    mask = SONDE_TRY(capture::parse_registers(text.value_or("")));
    return {};
  });
}

void declare_sample_fields(OptionTable& options, capture::SamplingOptions& sampling) {
  const auto field = [&](const OptionName& name, uint64_t bit) {
    options.action(name, [&sampling, bit] { sampling.more_fields |= bit; });
  };
  options.flag({'d', "data", "", "record data addresses, their sources and data maps"}, sampling.addresses);
  field({'W', "weight", "", "record each sample's cost, such as a load's latency"}, PERF_SAMPLE_WEIGHT_STRUCT);
  field({0, "phys-data", "", "record physical data addresses"}, PERF_SAMPLE_PHYS_ADDR);
  field({0, "data-page-size", "", "record the size of the data's page"}, PERF_SAMPLE_DATA_PAGE_SIZE);
  field({0, "code-page-size", "", "record the size of the code's page"}, PERF_SAMPLE_CODE_PAGE_SIZE);
  field({0, "transaction", "", "record why a memory transaction was aborted"}, PERF_SAMPLE_TRANSACTION);
  declare_registers(options, {'I', "intr-regs", "NAME,...", "record the registers at the interrupt"},
                    sampling.interrupt_registers);
  declare_registers(options, {0, "user-regs", "NAME,...", "record the registers of user space"},
                    sampling.asked_user_registers);
  options.flag({0, "sample-cpu", "", "record each sample's CPU"}, sampling.cpu);
  options.flag({0, "sample-identifier", "", "record each sample's event id, even of a single event"},
               sampling.identifier);
  options.flag({'R', "raw-samples", "", "record raw data for every event"}, sampling.raw);
  options.flag({0, "running-time", "", "record how long the counters of :S were enabled and running"},
               sampling.running_times);
  options.flag({'s', "stat", "", "record each thread's counts as it exits, for report -T"}, sampling.thread_counts);
  options.flag({'n', "no-samples", "", "take no samples"}, sampling.no_samples);
  options.flag({0, "kernel-callchains", "", "keep only the kernel's part of each stack"}, sampling.only_kernel_frames);
  options.flag({0, "user-callchains", "", "keep only the user's part"}, sampling.only_user_frames);
}

void declare_needless_tuning(OptionTable& options) {
  const auto ignore = [](std::optional<std::string_view>) { return Status(); };
  options.attached_value({0, "aio", "N", "write while reading the rings (always on)"}, ignore);
  options.attached_value({0, "threads", "SPEC", "no effect: sonde writes one file, from a thread of its own"}, ignore);
  options.needless({0, "affinity", "node|cpu", "no effect: sonde's threads are left to the scheduler"});
  options.needless({0, "mmap-flush", "SIZE", "no effect: each pass empties the rings"});
  options.needless({'T', "timestamp", "", "record times (always on)"});
  options.needless({'P', "period", "", "record periods (always on)"});
  options.needless({0, "timestamp-boundary", "", "note the times of the first and last samples (always on)"});
  options.needless({0, "buildid-mmap", "", "put build ids in map records (always on)"});
}

void declare_storage(OptionTable& options, record::FileOptions& file) {
  options.value({'o', "output", "FILE", "where to write (default perf.data); - for standard output"},
                [&file](std::string_view text) {
                  file.path = text;
                  file.is_named = true;
                  return Status();
                });
  options.attached_value({'z', "compression-level", "N", "compress with zstd (default level 1)"},
                         [&file](std::optional<std::string_view> text) -> Status {
                           file.compression_level = SONDE_TRY(record::parse_compression_level(text.value_or("1")));
                           return {};
                         });
  options.parsed({0, "max-size", "SIZE", "stop once this much is written"}, file.max_bytes,
                 [](std::string_view text) { return parse_size(text); });
  options.attached_value({0, "switch-output", "SIZE|TIME|signal", "start a new file after this much, and on SIGUSR2"},
                         [&file](std::optional<std::string_view> text) {
                           return record::parse_switching(text.value_or("signal"), file.switching);
                         });
  options.repeatable();
  options.parsed({0, "switch-max-files", "N", "keep only the newest N of those files"}, file.max_files,
                 record::parse_positive);
  options.flag({0, "overwrite", "", "keep only the last moments, and write them on SIGUSR2 and at exit"},
               file.overwrite);
  options.flag({0, "timestamp-filename", "", "add the time to the file's name"}, file.timestamp_name);
  options.flag({'B', "no-buildid", "", "do not list or cache the sampled objects"}, file.no_build_ids);
  options.flag({'N', "no-buildid-cache", "", "do not copy the sampled objects to the build-id cache"},
               file.no_build_id_cache);
  options.flag({0, "buildid-all", "", "list and cache every mapped object, sampled or not"}, file.all_build_ids);
  options.flag({0, "no-buffering", "", "write each sample within milliseconds"}, file.unbuffered);
}

}  // namespace

OptionName unwinder_option() {
  return {0, "unwinder", "auto|kernel|copy", "who unwinds for -g: a BPF program, or sonde from a copy of each stack"};
}

OptionName runtime_environment_option() {
  return {0, "no-runtime-env", "", "do not set the variables that have Node.js and Python list their functions"};
}

Status choose_unwinder(std::string_view text, record::RecorderOptions& recorder) {
  recorder.unwinder = SONDE_TRY(record::parse_unwinder(text));
  if (recorder.stacks == record::Stacks::kNone) recorder.stacks = record::Stacks::kAuto;
  return {};
}

void declare_sampling(OptionTable& options, record::RecorderOptions& recorder) {
  options.parsed({'F', "freq", "HZ|max", "samples a second (default near 4000, or 999 with -g)"},
                 recorder.sampling.frequency, record::parse_frequency);
  options.parsed({'c', "count", "N", "take a sample every N events instead"}, recorder.sampling.period,
                 record::parse_positive);
  options.attempt({'g', "", "", "record whole call stacks: --call-graph auto, or as configured"}, [&recorder] {
    return recorder.stacks == record::Stacks::kNone ? record::parse_call_graph(recorder.usual_call_graph, recorder)
                                                    : Status();
  });
  options.value({0, "call-graph", "MODE[,SIZE]",
                 "auto (unwind while recording), fp (frame pointers), dwarf (store stacks) or lbr"},
                [&recorder](std::string_view text) { return record::parse_call_graph(text, recorder); });
  options.value(unwinder_option(), [&recorder](std::string_view text) { return choose_unwinder(text, recorder); });
  options.parsed({'m', "mmap-pages", "PAGES|SIZE", "the size of each CPU's ring buffer"}, recorder.sampling.ring_bytes,
                 record::parse_ring_size);
  options.action({'b', "branch-any", "", "record the last branches that the CPU took: -j any"},
                 [&recorder] { recorder.sampling.branch_filter = PERF_SAMPLE_BRANCH_ANY; });
  options.parsed({'j', "branch-filter", "KIND,...", "the same, of these kinds: any_call, any_ret, cond, u, k..."},
                 recorder.sampling.branch_filter, capture::parse_branch_filter);
  options.flag({0, "all-cgroups", "", "record each sample's cgroup"}, recorder.sampling.cgroups);
  options.flag({0, "namespaces", "", "record each process's namespaces"}, recorder.sampling.namespaces);
  options.number({'r', "realtime", "PRIORITY", "read the rings under SCHED_FIFO"}, recorder.realtime_priority);
  options.needless({0, "no-bpf-event", "", "do not record BPF programs' code (never on)"});
  options.needless({0, "num-thread-synthesize", "N", "no effect: one thread reads /proc"});
  options.needless({0, "proc-map-timeout", "MS", "no effect: sonde reads all of a process's maps"});
}

void declare_sampling_settings(SettingTable& settings, std::string_view section, record::RecorderOptions& recorder) {
  const auto set_mode = [&recorder](std::string_view text) -> Status {
    record::RecorderOptions trial;
    SONDE_TRY(record::parse_call_graph(text, trial));
    recorder.usual_call_graph = text;
    return {};
  };
  settings.value("call-graph.record-mode", set_mode);
  settings.value(fmt::format("{}.call-graph", section), set_mode);
  settings.value("call-graph.dump-size", [&recorder](std::string_view text) -> Status {
    record::RecorderOptions trial;
    SONDE_TRY(record::parse_call_graph(fmt::format("dwarf,{}", text), trial));
    recorder.usual_dwarf_window = trial.sampling.stack_bytes;
    return {};
  });
}

void declare_recording_settings(SettingTable& settings, record::RecorderOptions& recorder, record::FileOptions& file) {
  declare_sampling_settings(settings, "record", recorder);
  settings.value("record.build-id", [&file](std::string_view text) -> Status {
    if (text != "cache" && text != "no-cache" && text != "skip" && text != "mmap")
      return fail("it is cache, no-cache, skip or mmap");
    file.no_build_id_cache = text == "no-cache";
    file.no_build_ids = text == "skip";
    return {};
  });
  settings.value("record.aio", [](std::string_view) { return Status(); });
  settings.lacks("record.debuginfod");
}

void declare_recording(OptionTable& options, record::RecorderOptions& recorder, record::FileOptions& file) {
  declare_capture(options, recorder);
  declare_storage(options, file);
  declare_sample_fields(options, recorder.sampling);
  declare_needless_tuning(options);
  options.lacks(
      "-S --snapshot --aux-sample --clang-opt --clang-path --debuginfod --group --kcore --switch-output-event "
      "--tail-synthesize --vmlinux "
      "--pfm-events --off-cpu-thresh --latency --setup-filter --sample-mem-info");
}

void sign_recording(const Invocation& invocation, record::RecorderOptions& recorder) {
  recorder.version = version();
  recorder.command_line = invocation.command_line;
}

}  // namespace sonde::cmd
