#include "support/record_options.h"

#include <ctime>

#include "sonde/base/file.h"
#include "sonde/capture/limits.h"

namespace sonde::cmd {
namespace {

Result<uint64_t> parse_positive(std::string_view text) {
  const auto number = parse_integer<int64_t>(text);
  if (!number || *number <= 0) return usage_error("'{}' is not a whole number above 0", text);
  return *number;
}

Result<uint64_t> parse_frequency(std::string_view text) {
  if (text != "max") return parse_positive(text);
  const auto most = capture::kernel_setting("perf_event_max_sample_rate");
  if (!most) return fail("cannot read kernel.perf_event_max_sample_rate");
  return *most;
}

Result<uint64_t> parse_ring_size(std::string_view text) {
  constexpr uint64_t kLargest = uint64_t{1} << 30;
  const uint64_t bytes = SONDE_TRY(parse_size(text, capture::page_size()));
  if (bytes == 0 || bytes > kLargest) return usage_error("a ring holds from one page to 1 GB");
  return bytes;
}

Result<int> parse_clock(std::string_view text) {
  if (const auto number = parse_integer<int>(text)) return *number;
  std::string name(text);
  for (char& letter : name) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  if (name.starts_with("clock_")) name.erase(0, 6);
  if (name == "monotonic" || name == "mono") return CLOCK_MONOTONIC;
  if (name == "monotonic_raw" || name == "raw") return CLOCK_MONOTONIC_RAW;
  if (name == "realtime" || name == "real") return CLOCK_REALTIME;
  if (name == "boottime" || name == "boot") return CLOCK_BOOTTIME;
  if (name == "tai") return CLOCK_TAI;
  return usage_error("there is no clock '{}'", text)
      .with_hint("use monotonic, monotonic_raw, realtime, boottime or tai");
}

Status parse_call_graph(std::string_view text, CaptureOptions& capture) {
  const std::string_view mode = take_until(text, ',');
  capture.sampling.stack_bytes = capture.sampling.max_frames = 0;
  if (mode == "none" || mode == "no") return capture.stacks = Stacks::kNone, Status();
  if (mode == "fp") {
    capture.stacks = Stacks::kFramePointers;
    const auto depth = text.empty() ? uint16_t{0} : parse_integer<uint16_t>(text);
    const int64_t most = capture::kernel_setting("perf_event_max_stack").value_or(PERF_MAX_STACK_DEPTH);
    if (!depth || *depth > most)
      return usage_error("the depth after 'fp,' is a number up to kernel.perf_event_max_stack, which is {}", most);
    capture.sampling.max_frames = *depth;
    return {};
  }
  if (mode != "auto" && mode != "dwarf")
    return usage_error("sonde has no call-graph mode '{}'", mode).with_hint("use auto[,SIZE], fp or dwarf[,SIZE]");
  constexpr uint64_t kLargestWindow = 65528, kDwarfWindow = 8192;
  capture.stacks = mode == "auto" ? Stacks::kAuto : Stacks::kDwarf;
  if (text.empty()) return capture.sampling.stack_bytes = mode == "auto" ? 0 : kDwarfWindow, Status();
  const uint64_t bytes = SONDE_TRY(parse_size(text));
  if (bytes == 0 || bytes > kLargestWindow + 8) return usage_error("the kernel copies from 8 bytes to 64K of stack");
  capture.sampling.stack_bytes = std::min(align_up(bytes, 8), kLargestWindow);
  return {};
}

// As in perf, a lower-case "m" is minutes and "M" is megabytes.
Status parse_switching(std::optional<std::string_view> text, FileOptions::Switching& switching) {
  const std::string_view value = text.value_or("signal");
  switching.on_signal = true;
  if (value == "signal") return {};
  const char unit = value.empty() ? '0' : value.back();
  if (unit == 'd') {
    switching.nanos = SONDE_TRY(parse_duration(value.substr(0, value.size() - 1), 86400 * kNanosPerSecond));
  } else if (unit == 's' || unit == 'm' || unit == 'h') {
    switching.nanos = SONDE_TRY(parse_duration(value));
  } else if (unit > '9') {
    switching.bytes = SONDE_TRY(parse_size(value));
  }
  if (switching.bytes || switching.nanos) return {};
  return usage_error("'{}' is not a size, a time or 'signal'", value).with_hint("write, say, 100M, 30s or 5m");
}

Status parse_compression(std::optional<std::string_view> text, int& level) {
  const auto number = text ? parse_integer<int>(*text) : 1;
  if (!number || *number < 0 || *number > 22) return usage_error("the level is from 1 to 22");
  level = *number;
  return {};
}

}  // namespace

void CaptureOptions::declare_sampling(OptionTable& options) {
  options.parsed({'F', "freq", "HZ|max", "samples a second (default 4000, or 999 with -g)"}, sampling.frequency,
                 parse_frequency);
  options.parsed({'c', "count", "N", "take a sample every N events instead"}, sampling.period, parse_positive);
  options.action({'g', "", "", "record whole call stacks: --call-graph auto"}, [this] {
    if (stacks == Stacks::kNone) stacks = Stacks::kAuto;
  });
  options.value(
      {0, "call-graph", "MODE[,SIZE]", "auto (unwind while recording), fp (frame pointers) or dwarf (store stacks)"},
      [this](std::string_view text) { return parse_call_graph(text, *this); });
  options.parsed({'m', "mmap-pages", "PAGES|SIZE", "the size of each CPU's ring buffer"}, sampling.ring_bytes,
                 parse_ring_size);
}

void CaptureOptions::declare(OptionTable& options) {
  events.declare(options);
  target.declare(options);
  declare_sampling(options);
  options.flag({0, "strict-freq", "", "fail, instead of lowering it, where -F is above the kernel's limit"},
               strict_frequency);
  options.flag({0, "off-cpu", "", "also record the time that threads spend blocked, by stack"}, off_cpu);
  options.parsed({'D', "delay", "MS", "start sampling this long after the start"}, delay_nanos,
                 [](std::string_view text) { return parse_duration(text, kNanosPerSecond / 1000); });
  options.parsed({0, "duration", "TIME", "stop after sampling this long, as in 10, 500ms or 2m"}, duration_nanos,
                 [](std::string_view text) -> Result<uint64_t> {
                   const uint64_t nanos = SONDE_TRY(parse_duration(text));
                   if (nanos == 0) return usage_error("it must be above 0");
                   return nanos;
                 });
  options.parsed({'k', "clockid", "CLOCK", "stamp records with this clock, such as monotonic"}, sampling.clock,
                 parse_clock);
  options.flag({'d', "data", "", "record data addresses and data maps"}, sampling.addresses);
  options.flag({0, "sample-cpu", "", "record each sample's CPU"}, sampling.cpu);
  options.flag({'R', "raw-samples", "", "record raw data for every event"}, sampling.raw);
  options.flag({0, "switch-events", "", "record context switches"}, sampling.switch_events);
}

void FileOptions::declare(OptionTable& options) {
  options.text({'o', "output", "FILE", "where to write (default perf.data); - for standard output"}, path);
  options.attached_value({'z', "compression-level", "N", "compress with zstd (default level 1)"},
                         [this](auto text) { return parse_compression(text, compression_level); });
  options.parsed({0, "max-size", "SIZE", "stop once this much is written"}, max_bytes,
                 [](std::string_view text) { return parse_size(text); });
  options.attached_value({0, "switch-output", "SIZE|TIME|signal", "start a new file after this much, and on SIGUSR2"},
                         [this](auto text) { return parse_switching(text, switching); });
  options.parsed({0, "switch-max-files", "N", "keep only the newest N of those files"}, max_files, parse_positive);
  options.flag({0, "overwrite", "", "keep only the last moments, and write them on SIGUSR2 and at exit"}, overwrite);
  options.flag({0, "timestamp-filename", "", "add the time to the file's name"}, timestamp_name);
  options.flag({'B', "no-buildid", "", "do not list or cache the sampled objects"}, no_build_ids);
  options.flag({'N', "no-buildid-cache", "", "do not copy the sampled objects to the build-id cache"},
               no_build_id_cache);
}

Status FileOptions::check() const {
  if (path.empty()) return usage_error("-o needs a file name");
  if (max_files && !switching.enabled() && !overwrite)
    return usage_error("--switch-max-files needs --switch-output or --overwrite");
  if (overwrite && switching.bytes)
    return usage_error("--overwrite writes nothing until asked, so --switch-output cannot go by size")
        .with_hint("use --switch-output=signal or a time; -m sets how much is kept");
  return {};
}

void RecordOptions::declare(OptionTable& options) {
  capture.declare(options);
  file.declare(options);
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

}  // namespace sonde::cmd
