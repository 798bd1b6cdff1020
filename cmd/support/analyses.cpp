#include "support/analyses.h"

#include "sonde/base/replaced_file.h"
#include "sonde/record/session.h"
#include "sonde/replay/shortcomings.h"
#include "sonde/script/analysis.h"
#include "support/record_options.h"

namespace sonde::cmd {
namespace {

using Arguments = std::span<const std::string>;

// `sonde record`, with the analysis's events.
class RecordForAnalysis : public Command {
 public:
  explicit RecordForAnalysis(const script::AnalysisInfo& info) : analysis_(info.create()) {
    analysis_->ask_for_events(recorder_);
  }

  void declare(OptionTable& options) override {
    analysis_->declare_recording(options);
    declare_recording(options, recorder_, file_);
  }

  Result<int> run(Invocation& invocation) override {
    SONDE_TRY(analysis_->settle_recording(recorder_, !invocation.operands.empty()));
    sign_recording(invocation, recorder_);
    return record::record_to_file(recorder_, file_, invocation.operands, invocation.console);
  }

 private:
  std::unique_ptr<script::Analysis> analysis_;
  record::RecorderOptions recorder_;
  record::FileOptions file_;
};

// None for standard output. It is opened first, so that a bad path fails before the work.
Result<std::optional<ReplacedFile>> open_analysis_output(const std::string& path) {
  if (path.empty()) return std::optional<ReplacedFile>();
  return std::optional(SONDE_TRY(ReplacedFile::open(path)));
}

Status print_analysis(script::Analysis& analysis, std::optional<ReplacedFile>& file, Console& console) {
  if (file) return file->fill([&analysis](Output& out) { return analysis.print(out); }, console);
  console.start_pager();
  SONDE_TRY(analysis.print(console.out()));
  return console.finish();
}

void print_shortcomings(const script::Analysis& analysis, std::vector<Notice> notices, const Console& console) {
  replay::add_unnamed_code(analysis.unnamed.code(), notices);
  replay::print_notices(console, notices);
}

Result<int> report_or_run_live(const script::AnalysisInfo& info, bool may_be_live, Arguments arguments,
                               Invocation& invocation, InputOptions& input) {
  const std::unique_ptr<script::Analysis> analysis = info.create();
  record::RecorderOptions recorder;
  analysis->ask_for_events(recorder);
  const record::RecorderOptions defaults = recorder;
  OptionTable options;
  options.allow_options_after_operands();
  analysis->declare(options);
  input.declare_path(options);
  if (may_be_live) {
    declare_traced(options, recorder);
    options.parsed({0, "duration", "TIME", "stop after this long"}, recorder.duration_nanos, record::parse_time_limit);
    analysis->declare_recording(options);
  } else {
    input.declare_filters(options, "");
  }
  input.declare_symbols(options);
  input.declare_runtime_frames(options);
  OptionTable::Parsed parsed = SONDE_TRY(parse_options(options, arguments, invocation.console));
  if (parsed.wants_help) {
    invocation.console.out().print("usage: sonde script {}{} {} [OPTIONS]{}\n\n{}\n\n{}", may_be_live ? "" : "report ",
                                   info.name, info.operands, may_be_live ? " [-- COMMAND]" : "", info.summary,
                                   options.help());
    return 0;
  }
  std::vector<std::string> command;
  if (may_be_live && parsed.separator) {
    command.assign(parsed.operands.begin() + static_cast<ptrdiff_t>(*parsed.separator), parsed.operands.end());
    parsed.operands.resize(*parsed.separator);
  }
  SONDE_TRY(analysis->take_operands(parsed.operands));
  input.replay.filter_moments_only = analysis->needs_every_thread();

  if (may_be_live && input.paths.empty()) {
    sign_recording(invocation, recorder);
    return analyse_live(*analysis, recorder, input, command, invocation.console);
  }
  if (!command.empty() || names_live_target(recorder, defaults))
    return usage_error("-i names a recording, so there is nothing to trace").with_hint("drop either -i or the target");
  return analyse_recording(*analysis, input, invocation.console);
}

}  // namespace

void declare_traced(OptionTable& options, record::RecorderOptions& recorder) {
  capture::Target& target = recorder.target.target;
  options.flag({'a', "all-cpus", "", "trace the whole system (the default with no command)"}, recorder.target.all_cpus);
  options.ids({'p', "pid", "LIST", "trace these processes"}, target.pids);
  declare_tree(options, target.descendants);
  options.cpus({'C', "cpu", "LIST", "trace these CPUs"}, target.cpus);
  options.parsed({'u', "uid", "USER", "trace this user's processes"}, target.uid, capture::parse_user);
  options.value({'G', "cgroup", "NAME", "trace this cgroup"}, appending_cgroups(recorder.events.cgroups));
  options.repeatable();
  options.parsed({'m', "mmap-pages", "SIZE", "the size of each ring"}, recorder.sampling.ring_bytes,
                 record::parse_ring_size);
}

bool names_live_target(const record::RecorderOptions& given, const record::RecorderOptions& defaults) {
  const capture::Target& target = given.target.target;
  return given.target.all_cpus || target.attaches() || !target.cpus.empty() || !given.events.cgroups.empty() ||
         given.sampling.ring_bytes != defaults.sampling.ring_bytes || given.duration_nanos != 0;
}

Result<int> record_for_analysis(const script::AnalysisInfo& info, std::string_view name, Arguments arguments,
                                Invocation& invocation) {
  RecordForAnalysis command(info);
  const OptionTable options = options_of(command, invocation.console);
  OptionTable::Parsed parsed = SONDE_TRY(parse_options(options, arguments, invocation.console));
  if (parsed.wants_help) {
    const std::string summary = fmt::format("Record {}", info.summary);
    print_help({name, summary, "[OPTIONS] [-- COMMAND [ARGUMENT...]]"}, options, invocation.console.out());
    return 0;
  }
  Invocation recording{invocation.console, std::move(parsed.operands), parsed.separator, invocation.command_line};
  return command.run(recording);
}

Result<int> analyse_recording(script::Analysis& analysis, const InputOptions& input, Console& console,
                              const std::string& output) {
  std::optional<ReplacedFile> file = SONDE_TRY(open_analysis_output(output));
  const auto recording = SONDE_TRY(input.open(console));
  SONDE_TRY(analysis.begin(recording->replay()));
  SONDE_TRY(recording->play(analysis));
  SONDE_TRY(print_analysis(analysis, file, console));
  print_shortcomings(analysis, replay::shortcomings(*recording), console);
  explain_empty_replay(recording->replay(), console);
  return 0;
}

Result<int> analyse_live(script::Analysis& analysis, const record::RecorderOptions& recorder, const InputOptions& input,
                         const std::vector<std::string>& command, Console& console, const std::string& output) {
  std::optional<ReplacedFile> file = SONDE_TRY(open_analysis_output(output));
  if (!input.time_ranges.empty())
    return usage_error("--time needs a recording").with_hint("use --duration, or 'sonde script record' first");
  const record::LiveRun run = SONDE_TRY(script::run_live(analysis, recorder, input.replay, command, console));
  SONDE_TRY(print_analysis(analysis, file, console));
  print_shortcomings(analysis, replay::shortcomings_of_reading(run.sink->replay()), console);
  explain_empty_replay(run.sink->replay(), console);
  return run.exit_status;
}

Result<int> run_analysis(Invocation& invocation, InputOptions input) {
  Arguments words(invocation.operands);
  std::string_view verb;
  if (words[0] == "record" || words[0] == "report") {
    verb = words[0];
    words = words.subspan(1);
  }
  if (words.empty())
    return usage_error("'{}' needs the name of an analysis", verb).with_hint("'sonde script -l' lists them");
  const script::AnalysisInfo info = SONDE_TRY(script::find_analysis(words[0]));
  if (verb == "record")
    return record_for_analysis(info, fmt::format("script record {}", info.name), words.subspan(1), invocation);
  return report_or_run_live(info, verb.empty(), words.subspan(1), invocation, input);
}

}  // namespace sonde::cmd
