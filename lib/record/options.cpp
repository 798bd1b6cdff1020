#include "sonde/record/options.h"

#include <algorithm>
#include <ctime>

#include "sonde/base/output_name.h"
#include "sonde/base/replaced_file.h"
#include "sonde/capture/limits.h"

namespace sonde::record {
namespace {

Status parse_frame_limit(std::string_view text, capture::SamplingOptions& sampling) {
  if (text.empty()) return {};
  const auto depth = parse_integer<uint16_t>(text);
  // Kernels that lack the setting have this limit built in.
  const int64_t most = capture::kernel_setting("perf_event_max_stack").value_or(PERF_MAX_STACK_DEPTH);
  if (!depth || *depth > most)
    return usage_error("the depth after 'fp,' is a number up to kernel.perf_event_max_stack, which is {}", most);
  sampling.max_frames = *depth;
  return {};
}

Status parse_stack_window(std::string_view text, capture::SamplingOptions& sampling) {
  constexpr uint64_t kLargestAsked = 65536;
  constexpr uint64_t kLargestWindow = kLargestAsked - sizeof(uint64_t);
  if (text.empty()) return {};
  const uint64_t bytes = SONDE_TRY(parse_size(text));
  if (bytes == 0 || bytes > kLargestAsked) return usage_error("the kernel copies from 8 bytes to 64K of stack");
  sampling.stack_bytes = std::min(align_up(bytes, sizeof(uint64_t)), kLargestWindow);
  return {};
}

}  // namespace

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

Result<uint64_t> parse_time_limit(std::string_view text) {
  const uint64_t nanos = SONDE_TRY(parse_duration(text));
  if (nanos == 0) return usage_error("it must be above 0");
  return nanos;
}

Result<int> parse_clock(std::string_view text) {
  constexpr std::string_view kPrefix = "clock_";
  if (const auto number = parse_integer<int>(text)) return *number;
  std::string name = lower_case(text);
  if (name.starts_with(kPrefix)) name.erase(0, kPrefix.size());
  if (name == "monotonic" || name == "mono") return CLOCK_MONOTONIC;
  if (name == "monotonic_raw" || name == "raw") return CLOCK_MONOTONIC_RAW;
  if (name == "realtime" || name == "real") return CLOCK_REALTIME;
  if (name == "boottime" || name == "boot") return CLOCK_BOOTTIME;
  if (name == "tai") return CLOCK_TAI;
  return usage_error("there is no clock '{}'", text)
      .with_hint("use monotonic, monotonic_raw, realtime, boottime or tai");
}

Status parse_call_graph(std::string_view text, RecorderOptions& options) {
  const std::string_view mode = take_until(text, ',');
  options.sampling.stack_bytes = 0;
  options.sampling.max_frames = 0;
  if (mode == "none" || mode == "no") {
    options.stacks = Stacks::kNone;
    return {};
  }
  if (mode == "fp") {
    options.stacks = Stacks::kFramePointers;
    return parse_frame_limit(text, options.sampling);
  }
  if (mode == "lbr") {
    options.stacks = Stacks::kBranchStack;
    return text.empty() ? Status() : usage_error("nothing follows 'lbr'");
  }
  if (mode == "auto") {
    options.stacks = Stacks::kAuto;
    return parse_stack_window(text, options.sampling);
  }
  if (mode == "dwarf") {
    options.stacks = Stacks::kDwarf;
    options.sampling.stack_bytes = options.usual_dwarf_window;
    return parse_stack_window(text, options.sampling);
  }
  return usage_error("sonde has no call-graph mode '{}'", mode).with_hint("use auto[,SIZE], fp, dwarf[,SIZE] or lbr");
}

Result<Synthesis> parse_synthesis(std::string_view text) {
  Synthesis wanted{false, false, false};
  for (const std::string_view word : split(text, ',')) {
    if (word == "all") return Synthesis();
    if (word != "no" && word != "none" && word != "task" && word != "mmap" && word != "cgroup")
      return usage_error("'{}' is none of no, all, task, mmap and cgroup", word);
    wanted.tasks |= word == "task" || word == "mmap";
    wanted.maps |= word == "mmap";
    wanted.cgroups |= word == "cgroup";
  }
  return wanted;
}

Result<Unwinder> parse_unwinder(std::string_view text) {
  if (text == "auto") return Unwinder::kAuto;
  if (text == "kernel") return Unwinder::kKernel;
  if (text == "copy") return Unwinder::kCopy;
  return usage_error("sonde has no unwinder '{}'", text).with_hint("use auto, kernel or copy");
}

// As in perf, a lower-case "m" is minutes and "M" is megabytes.
Status parse_switching(std::string_view text, FileOptions::Switching& switching) {
  constexpr uint64_t kNanosPerDay = uint64_t{24} * 60 * 60 * kNanosPerSecond;
  switching.on_signal = true;
  if (text == "signal") return {};
  const FileOptions::Switching earlier = switching;
  const bool has_unit = !text.empty() && text.back() > '9';
  if (text.ends_with('d'))
    switching.nanos = SONDE_TRY(parse_duration(text.substr(0, text.size() - 1), kNanosPerDay));
  else if (text.ends_with('s') || text.ends_with('m') || text.ends_with('h'))
    switching.nanos = SONDE_TRY(parse_duration(text));
  else if (has_unit)
    switching.bytes = SONDE_TRY(parse_size(text));
  if ((earlier.bytes && earlier.bytes != switching.bytes) || (earlier.nanos && earlier.nanos != switching.nanos))
    return usage_error("it takes one size and one time at most");
  if (has_unit && (switching.bytes || switching.nanos)) return {};
  return usage_error("'{}' is not a size, a time or 'signal'", text).with_hint("write, say, 100M, 30s or 5m");
}

Result<int> parse_compression_level(std::string_view text) {
  constexpr int kHighestLevel = 22;
  const auto level = parse_integer<int>(text);
  if (!level || *level < 0 || *level > kHighestLevel) return usage_error("the level is from 1 to {}", kHighestLevel);
  return *level;
}

Status FileOptions::check() const {
  if (path.empty()) return usage_error("-o needs a file name");
  // People name a recording after the compression that is inside it.
  SONDE_TRY(check_extension(path, "a recording", compression_level ? ".data .zst" : ".data"));
  if (max_files && !makes_many_files()) return usage_error("--switch-max-files needs --switch-output or --overwrite");
  if (overwrite && switching.bytes)
    return usage_error("--overwrite writes nothing until asked, so --switch-output cannot go by size")
        .with_hint("use --switch-output=signal or a time; -m sets how much is kept");
  if ((makes_many_files() || timestamp_name) && is_stream(path))
    return usage_error("--switch-output, --overwrite and --timestamp-filename need -o to name a file");
  return {};
}

}  // namespace sonde::record
