#include "cut_stacks.h"

#include <algorithm>
#include <numeric>

#include "shares.h"
#include "sonde/base/text.h"

namespace sonde::replay {
namespace {

struct CutCause {
  perfdata::StackEnd end;
  std::string_view json_name;  // neighbours may share one
  const char* why;
  const char* hint = "";  // only what can help, and has not been done
};

constexpr const char* kKeepFramePointers =
    "build the program with -fno-omit-frame-pointer: frame pointers are followed past the copy";
constexpr CutCause kCutCauses[] = {
    {perfdata::StackEnd::kWindow, "window", "they are deeper than the copied stack window",
     "record with a larger window: --call-graph auto,65000"},
    {perfdata::StackEnd::kLargestWindow, "window", "they are deeper than the 60 KiB or so that the kernel can copy",
     kKeepFramePointers},
    {perfdata::StackEnd::kNotCopied, "window",
     "their stack was not copied whole, as when a page of it is not in memory", kKeepFramePointers},
    {perfdata::StackEnd::kNoRule, "no_rule",
     "they pass through code with no unwind rules, whose instructions do not show its frame",
     "build that code with -fasynchronous-unwind-tables, or give its assembly .cfi directives"},
    {perfdata::StackEnd::kGeneratedCode, "no_rule", "they pass through generated code whose frame could not be found"},
    {perfdata::StackEnd::kMissingObject, "missing_object",
     "they pass through a program or library that could not be read",
     "give --symfs a folder that has it, or use 'sonde archive' on the recording machine"},
    {perfdata::StackEnd::kBadAddress, "bad_address", "the unwind rules lead to an address outside all code"},
    {perfdata::StackEnd::kDepthLimit, "depth_limit", "they are deeper than the kernel's limit on frames",
     "raise kernel.perf_event_max_stack"},
    {perfdata::StackEnd::kTooDeep, "depth_limit", "they are deeper than the 1,024 frames that are unwound"},
    {perfdata::StackEnd::kFramePointer, "frame_pointer",
     "their chain of frame pointers ends before a known start of a thread",
     "'sonde record -g' needs no frame pointers"},
    {perfdata::StackEnd::kBeyondFramePointers, "frame_pointer",
     "beyond the copied stack, their chain of frame pointers ends before a known start of a thread",
     "build the outer functions, too, with -fno-omit-frame-pointer"},
    {perfdata::StackEnd::kNot64Bit, "frame_pointer",
     "they are of a 32-bit program, in which only frame pointers are followed",
     "build it with -fno-omit-frame-pointer, or for 64 bits"},
    {perfdata::StackEnd::kOtherStack, "other_stack",
     "they pass to another stack, where callers can be missing, as from a signal handler's own, Go's system stack "
     "or a virtual thread of Java"},
    {perfdata::StackEnd::kExec, "exec", "the process was in execve, between two programs"},
};

CutCause as_unwound_by(std::string_view unwinder, CutCause cause) {
  if (cause.end != perfdata::StackEnd::kLargestWindow) return cause;
  if (unwinder == "copy")
    cause.hint = "record as root with --unwinder kernel, or build the program with -fno-omit-frame-pointer";
  if (unwinder == "kernel")
    cause.why = "the kernel unwinder had no rule for a frame, and they are deeper than the copy that it then makes";
  return cause;
}

CutCause as_kept_by_cpu(const perfdata::Metadata& metadata, CutCause cause) {
  const auto has_calls = [](const perfdata::Event& event) {
    return event.attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
  };
  if (cause.end != perfdata::StackEnd::kFramePointer || std::ranges::none_of(metadata.events, has_calls)) return cause;
  cause.why = "the CPU keeps only the last few calls";
  cause.hint = "'sonde record -g' has no such limit";
  return cause;
}

// No flag of a C compiler helps a program in Python or Java.
CutCause in_runtime(std::string_view unwinder, CutCause cause) {
  using enum perfdata::StackEnd;
  if (cause.end == kLargestWindow || cause.end == kNotCopied || cause.end == kBeyondFramePointers)
    cause.hint = unwinder == "copy" ? "record as root with --unwinder kernel" : "";
  return cause;
}

uint64_t sum_of_ends(const Losses::ByStackEnd& ends) { return std::accumulate(ends.begin(), ends.end(), uint64_t{0}); }

struct CutShare {
  double share = 0;
  size_t event = 0;
};

CutShare largest_share(const Losses& losses, size_t end) {
  CutShare largest;
  for (size_t event = 0; event < losses.stack_weights.size(); ++event) {
    const Losses::ByStackEnd& weights = losses.stack_weights[event];
    const double share =
        static_cast<double>(weights[end]) / static_cast<double>(std::max<uint64_t>(sum_of_ends(weights), 1));
    if (share > largest.share) largest = {share, event};
  }
  return largest;
}

}  // namespace

void add_cut_stacks(const Losses& losses, const perfdata::Metadata& metadata, std::vector<Notice>& notices) {
  const bool has_many_events = std::ranges::count_if(losses.stack_weights, sum_of_ends) > 1;
  double minor_share = 0;
  for (const CutCause& usual : kCutCauses) {
    CutCause cause = as_kept_by_cpu(metadata, as_unwound_by(metadata.unwinder, usual));
    const auto end = static_cast<size_t>(cause.end);
    if (losses.stack_ends[end] == 0) continue;
    if (2 * losses.ends_in_runtimes[end] > losses.stack_ends[end]) cause = in_runtime(metadata.unwinder, cause);
    const auto [share, event] = largest_share(losses, end);
    notices.push_back({fmt::format("{} of stacks by {} ({} of {}{}) are cut short and do not reach their root: {}",
                                   format_share(share), has_many_events ? metadata.events[event].name : "weight",
                                   format_count(losses.stack_ends[end]), format_count(sum_of_ends(losses.stack_ends)),
                                   has_many_events ? " in all events" : "", cause.why),
                       cause.hint, share >= kWarningShare, share < kMinorShare, /*is_beyond_perf=*/true});
    if (share < kMinorShare) minor_share += share;
  }
  if (minor_share >= kMinorShare)
    notices.push_back({fmt::format("{} of stacks are cut short by causes that are each rare; -v lists them",
                                   format_share(minor_share)),
                       "", false});
}

void write_stack_ends_json(const Losses& losses, JsonWriter& json) {
  const auto count = [&](perfdata::StackEnd end) { return losses.stack_ends[static_cast<size_t>(end)]; };
  json.key("stacks").begin_object().field("whole", count(perfdata::StackEnd::kRoot));
  for (const CutCause* cause = std::begin(kCutCauses); cause != std::end(kCutCauses);) {
    const std::string_view name = cause->json_name;
    uint64_t stacks = 0;
    for (; cause != std::end(kCutCauses) && cause->json_name == name; ++cause) stacks += count(cause->end);
    json.field(name, stacks);
  }
  json.end_object();
}

}  // namespace sonde::replay
