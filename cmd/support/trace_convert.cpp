#include "support/trace_convert.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sonde/timeline/fields.h"
#include "sonde/timeline/import.h"
#include "sonde/timeline/perf_import.h"
#include "support/trace_file.h"

namespace sonde::cmd {
namespace {

constexpr size_t kTraceHeadSize = size_t{64} << 10;

bool is_regular_input(const std::string& path) {
  struct stat info {};
  return path != "-" && ::stat(path.c_str(), &info) == 0 && S_ISREG(info.st_mode);
}

bool is_same_file(const std::string& a, const std::string& b) {
  struct stat first {
  }, second{};
  return is_regular_input(a) && b != "-" && ::stat(a.c_str(), &first) == 0 && ::stat(b.c_str(), &second) == 0 &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

class TraceConverter {
 public:
  TraceConverter(timeline::TraceFormat format, const InputOptions& options, const Console& console, TraceFile file)
      : format_(format), options_(options), console_(console), file_(std::move(file)), out_(file_.fd(), file_.path()) {
    if (format == timeline::TraceFormat::kPerfetto)
      perf_.samples = [this](const std::string& chunk) {
        if (Status begun = file_.begin(); !begun) sample_status_ = std::move(begun);
        out_.write(chunk);
      };
  }

  Status add(const std::string& path) {
    const std::string name = path == "-" ? "standard input" : path;
    const std::string_view bytes = SONDE_TRY(load(path));
    if (looks_like_recording(bytes)) {
      if (is_regular_input(path)) return add_recording(SONDE_TRY(options_.open(path)), name);
      return add_recording(SONDE_TRY(replay::Recording::over(SONDE_TRY(perfdata::Reader::from_memory(bytes, name)),
                                                             options_.replay, options_.time_ranges)),
                           name);
    }
    if (options_.replay.filter.selects_functions())
      return usage_error("{} has no samples for --dsos or --symbols to choose among", name)
          .with_hint("filter it with --time, --cpu, --pid, --tid or --comms");
    has_traces_ = true;
    return timeline::import_trace(bytes, name, trace_);
  }

  Status finish(std::string_view title) {
    if (has_traces_) SONDE_TRY(apply_filters());
    SONDE_TRY(std::move(sample_status_));
    SONDE_TRY(file_.begin());
    timeline::write_trace(trace_, format_, title, out_);
    SONDE_TRY(out_.flush());
    for (const timeline::Warning& warning : timeline::shortcomings(trace_))
      console_.warn(warning.message, warning.hint);
    const std::string samples = samples_ != 0 ? fmt::format(" and {} samples", format_count(samples_)) : "";
    if (file_.path() != "-")
      console_.note(fmt::format("wrote {} events{} to {} ({})", format_count(trace_.totals().events), samples,
                                file_.path(), format_size(file_.size())));
    return {};
  }

 private:
  // Anything binary that is not a trace is for the perf.data reader, which also knows bundles and names other formats.
  static bool looks_like_recording(std::string_view bytes) {
    const std::string_view head = bytes.substr(0, kTraceHeadSize);
    return head.find('\0') != std::string_view::npos && !timeline::looks_like_trace(head);
  }

  Result<std::string_view> load(const std::string& path) {
    if (!is_regular_input(path))
      return trace_.keep(SONDE_TRY(path == "-" ? read_to_end(STDIN_FILENO) : read_file(path)));
    const auto mapping = std::make_shared<Mapping>(SONDE_TRY(Mapping::of_file(path)));
    trace_.keep(mapping);
    return mapping->bytes();
  }

  Status add_recording(const std::shared_ptr<replay::Recording>& recording, const std::string& name) {
    trace_.keep(recording);
    perf_.inlined = options_.wants_inlined(*recording);
    const timeline::PerfImportCounts counts = SONDE_TRY(timeline::import_recording(*recording, perf_, trace_));
    print_notices(console_, shortcomings(*recording, nullptr));
    if (perf_.samples) return samples_ += counts.samples, Status();
    if (counts.tracepoints == 0 && (counts.samples != 0 || recording->metadata().tracing_data.empty()))
      return fail("{} has no tracepoints, so there is no timeline to show", name)
          .with_hint(
              "--to perfetto shows its samples over time; or record with -e 'sched:*', or with 'sonde systrace'");
    if (counts.samples != 0)
      console_.warn(
          fmt::format("{}: {} samples that are not tracepoints were left out", name, format_count(counts.samples)),
          "--to perfetto keeps them");
    return {};
  }

  Status apply_filters() {
    replay::Filter filter = options_.replay.filter;
    if (!options_.time_ranges.empty()) {
      const timeline::Trace::Totals whole = trace_.for_each([](const timeline::Event&) {});
      filter.times = SONDE_TRY(replay::parse_time_ranges(options_.time_ranges, {whole.first_time, whole.last_time}));
    }
    if (!filter.selects_moments() && !filter.selects_threads()) return {};
    trace_.partial_schedule = filter.selects_threads();
    trace_.filter = [this, filter](const timeline::Event& event) {
      const auto admits = [&](int32_t tid, std::string_view name) {
        const int32_t tgid = trace_.task(tid).tgid;
        return filter.admits_thread(tgid != 0 ? tgid : tid, tid, name);
      };
      if (!filter.admits_moment(static_cast<int>(event.cpu), event.time)) return false;
      if (admits(event.tid, event.task)) return true;
      // A thread's switch in, and its wakeup, happen in other threads.
      const auto change =
          event.type->kind == timeline::EventType::Kind::kSwitch ? timeline::read_switch(event) : std::nullopt;
      if (change) return admits(change->next_tid, change->next_name);
      if (!event.type->name.starts_with("sched_wak")) return false;
      const timeline::Fields fields(event);
      return admits(static_cast<int32_t>(fields.number("pid").value_or(0)), fields.text("comm"));
    };
    return {};
  }

  timeline::TraceFormat format_;
  const InputOptions& options_;
  const Console& console_;
  TraceFile file_;
  Output out_;
  timeline::Trace trace_;
  timeline::PerfImportOptions perf_;
  Status sample_status_;
  uint64_t samples_ = 0;
  bool has_traces_ = false;
};

}  // namespace

bool is_trace_file(const std::string& path) {
  const UniqueFd file = is_regular_input(path) ? open_file(path, O_RDONLY).value_or({}) : UniqueFd();
  std::string head(kTraceHeadSize, '\0');
  head.resize(file ? read_fully(file.get(), head.data(), head.size()).value_or(0) : 0);
  return timeline::looks_like_trace(head);
}

Status convert_trace(timeline::TraceFormat format, const std::vector<std::string>& inputs, const std::string& output,
                     const InputOptions& options, const Console& console) {
  for (const std::string& input : inputs)
    if (is_same_file(input, output))
      return usage_error("{} is both an input and the output", input).with_hint("choose another name with -o");
  TraceConverter converter(format, options, console, SONDE_TRY(TraceFile::open(output)));
  for (const std::string& input : inputs) SONDE_TRY(converter.add(input));
  return converter.finish(inputs.size() == 1 ? base_name(inputs[0]) : base_name(output));
}

}  // namespace sonde::cmd
