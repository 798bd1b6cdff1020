#include "sonde/timeline/converter.h"

#include "sonde/base/text.h"
#include "sonde/replay/time_filter.h"
#include "sonde/timeline/fields.h"
#include "sonde/timeline/import.h"

namespace sonde::timeline {

namespace {

std::vector<replay::TimeRange> windows_of(std::vector<replay::TimeRange> ranges) {
  std::ranges::sort(ranges, {}, &replay::TimeRange::first);
  std::vector<replay::TimeRange> windows;
  for (const replay::TimeRange& range : ranges) {
    const bool goes_on = !windows.empty() && range.first - std::min<uint64_t>(range.first, 1) <= windows.back().last;
    if (!goes_on) windows.push_back(range);
    windows.back().last = std::max(windows.back().last, range.last);
  }
  return windows;
}

}  // namespace

bool is_for_recording_reader(const Input& input) {
  return input.kind != InputKind::kEmpty && !is_text(input.kind) && !looks_like_trace(input.bytes);
}

Converter::Converter(ConverterOptions options, ReplacedFile file)
    : options_(std::move(options)), file_(std::move(file)), out_(file_.fd(), file_.name()) {}

Status Converter::add_trace(Input input) {
  if (options_.filter.selects_functions())
    return usage_error("{} has no samples for --dsos or --symbols to choose among", input.name)
        .with_hint("filter it with --time, --cpu, --pid, --tid or --comms");
  has_traces_ = true;
  if (input.compression_cut_short) trace_.warnings.push_back(cut_short_notice(input.name));
  const auto kept = std::make_shared<Input>(std::move(input));
  trace_.keep(kept);
  return import_trace(kept->bytes, kept->name, trace_);
}

Status Converter::add_recording(const std::shared_ptr<replay::Recording>& recording, const std::string& name,
                                bool inlined) {
  const auto times = SONDE_TRY(replay::time_ranges_in(recording->metadata(), options_.time_ranges));
  times_of_recordings_.insert(times_of_recordings_.end(), times.begin(), times.end());
  trace_.keep(recording);
  if (recording->replay().options().filter.selects_threads()) trace_.partial_schedule = true;
  SampleSink* const samples = options_.samples;
  if (samples)
    samples->begin_recording(recording->replay(), inlined, [this](const std::string& bytes) { out_.write(bytes); });
  const PerfImportCounts counts = SONDE_TRY(import_recording(*recording, samples, trace_, times));
  if (samples) {
    samples->end_recording();
    samples_ += counts.samples;
    return {};
  }
  if (counts.tracepoints == 0 && (counts.samples != 0 || recording->metadata().tracing_data.empty()))
    return fail("{} has no tracepoints, so there is no ftrace text to write", name)
        .with_hint("--to timeline shows its samples; or record with -e 'sched:*', or with 'sonde systrace'");
  if (counts.samples != 0)
    notices_.push_back(
        {fmt::format("{}: {} samples that are not tracepoints were left out", name, format_count(counts.samples)),
         "--to timeline and --to perfetto keep them"});
  return {};
}

bool Converter::admits_thread(int32_t tid, std::string_view name) {
  const int32_t tgid = trace_.task(tid).tgid;
  return options_.filter.admits_thread(tgid != 0 ? tgid : tid, tid, name);
}

bool Converter::admits(const Event& event) {
  if (!options_.filter.admits_moment(static_cast<int>(event.cpu), event.time)) return false;
  if (admits_thread(event.tid, event.task)) return true;
  // A thread's switch in, and its wakeup, happen in other threads.
  if (const auto change = read_switch(event)) return admits_thread(change->next_tid, change->next_name);
  if (!event.type->name.starts_with("sched_wak")) return false;
  const Fields fields(event);
  return admits_thread(static_cast<int32_t>(fields.number("pid").value_or(0)), fields.text("comm"));
}

Status Converter::apply_filter() {
  const replay::Filter& filter = options_.filter;
  if (!options_.time_ranges.empty()) {
    // Percentages are of the whole trace.
    const Trace::Totals whole = trace_.for_each([](const Event&) {});
    trace_.windows =
        windows_of(SONDE_TRY(replay::parse_time_ranges(options_.time_ranges, {whole.first_time, whole.last_time})));
  }
  if (!filter.selects_moments() && !filter.selects_threads()) return {};
  trace_.partial_schedule = filter.selects_threads();
  trace_.filter = [this](const Event& event) { return admits(event); };
  return {};
}

Status Converter::finish(std::string_view title, const Console& console) {
  console.show(notices_);
  if (has_traces_)
    SONDE_TRY(apply_filter());
  else
    trace_.windows = windows_of(times_of_recordings_);
  if (options_.samples) options_.samples->join(trace_);
  SONDE_TRY(options_.write(trace_, title, out_));
  SONDE_TRY(out_.flush());
  SONDE_TRY(file_.finish(console));
  console.show(shortcomings(trace_));
  const bool filters = options_.filter.selects_any() || !options_.time_ranges.empty();
  if (filters && trace_.totals().events == 0 && samples_ == 0)
    console.warn("no event passes the filters", "--to text without them shows what there is");
  if (file_.path() == "-") return {};
  const std::string samples = samples_ != 0 ? fmt::format(" and {} samples", format_count(samples_)) : "";
  console.note(fmt::format("wrote {} events{} to {} ({})", format_count(trace_.totals().events), samples, file_.path(),
                           format_size(file_.size())));
  return {};
}

}  // namespace sonde::timeline
