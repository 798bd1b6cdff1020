#include "support/record_options.h"

namespace sonde::cmd {

namespace {

void declare_capture(OptionTable& options, record::RecorderOptions& recorder) {
  declare_events(options, recorder.events);
  declare_target(options, recorder.target);
  declare_sampling(options, recorder);
  options.flag({0, "strict-freq", "", "fail, instead of lowering it, where -F is above the kernel's limit"},
               recorder.strict_frequency);
  options.flag({0, "off-cpu", "", "also record the time that threads spend blocked, by stack"}, recorder.off_cpu);
  options.parsed({'D', "delay", "MS", "start sampling this long after the start"}, recorder.delay_nanos,
                 parse_milliseconds);
  options.parsed({0, "duration", "TIME", "stop after sampling this long, as in 10, 500ms or 2m"},
                 recorder.duration_nanos, record::parse_time_limit);
  options.parsed({'k', "clockid", "CLOCK", "stamp records with this clock, such as monotonic"}, recorder.sampling.clock,
                 record::parse_clock);
  options.flag({'d', "data", "", "record data addresses and data maps"}, recorder.sampling.addresses);
  options.flag({0, "sample-cpu", "", "record each sample's CPU"}, recorder.sampling.cpu);
  options.flag({'R', "raw-samples", "", "record raw data for every event"}, recorder.sampling.raw);
  options.flag(runtime_environment_option(), recorder.keeps_environment);
  options.flag({0, "switch-events", "", "record context switches"}, recorder.sampling.switch_events);
}

void declare_storage(OptionTable& options, record::FileOptions& file) {
  options.text({'o', "output", "FILE", "where to write (default perf.data); - for standard output"}, file.path);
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
  options.action({'g', "", "", "record whole call stacks: --call-graph auto"}, [&recorder] {
    if (recorder.stacks == record::Stacks::kNone) recorder.stacks = record::Stacks::kAuto;
  });
  options.value(
      {0, "call-graph", "MODE[,SIZE]", "auto (unwind while recording), fp (frame pointers) or dwarf (store stacks)"},
      [&recorder](std::string_view text) { return record::parse_call_graph(text, recorder); });
  options.value(unwinder_option(), [&recorder](std::string_view text) { return choose_unwinder(text, recorder); });
  options.parsed({'m', "mmap-pages", "PAGES|SIZE", "the size of each CPU's ring buffer"}, recorder.sampling.ring_bytes,
                 record::parse_ring_size);
}

void declare_recording(OptionTable& options, record::RecorderOptions& recorder, record::FileOptions& file) {
  declare_capture(options, recorder);
  declare_storage(options, file);
  options.action({'T', "timestamp", "", "record times (always on)"}, [] {});
  options.action({'P', "period", "", "record periods (always on)"}, [] {});
  options.action({0, "buildid-mmap", "", "put build ids in map records (always on)"}, [] {});
  options.action({0, "no-bpf-event", "", "do not record BPF programs' code (never on)"}, [] {});
  options.lacks(
      "-b --branch-any -j --branch-filter -I --intr-regs --user-regs -n --no-samples -r --realtime -S --snapshot "
      "-s --stat -W --weight --affinity --aio --all-cgroups --aux-sample --buildid-all --clang-opt --clang-path "
      "--code-page-size --control --data-page-size --debuginfod --dry-run --exclude-perf --group --kcore "
      "--kernel-callchains --user-callchains --mmap-flush --namespaces --no-buffering --num-thread-synthesize "
      "--per-thread --phys-data --proc-map-timeout --running-time --sample-identifier --switch-output-event --synth "
      "--tail-synthesize --threads --timestamp-boundary --transaction --vmlinux --pfm-events --off-cpu-thresh "
      "--latency --setup-filter --sample-mem-info");
}

void sign_recording(const Invocation& invocation, record::RecorderOptions& recorder) {
  recorder.version = version();
  recorder.command_line = invocation.command_line;
}

}  // namespace sonde::cmd
