#include "sonde/script/analysis.h"

#include "sonde/base/file.h"
#include "sonde/base/text.h"

namespace sonde::script {

#define SONDE_ANALYSIS(name) AnalysisInfo name##_analysis();
#include "analysis_table.inc"
#undef SONDE_ANALYSIS

std::vector<AnalysisInfo> all_analyses() {
  return {
#define SONDE_ANALYSIS(name) name##_analysis(),
#include "analysis_table.inc"
#undef SONDE_ANALYSIS
  };
}

Result<AnalysisInfo> find_analysis(std::string_view name) {
  std::vector<std::string> names;
  for (const AnalysisInfo& info : all_analyses()) {
    if (info.name == name) return info;
    names.emplace_back(info.name);
  }
  return usage_error("there is no analysis named '{}'", name)
      .with_hint(path_exists(std::string(name)) ? "name a recording with -i, or a Python script with -s"
                                                : suggest(name, names, "'sonde script -l' lists them"));
}

Result<record::LiveRun> run_live(Analysis& analysis, record::RecorderOptions recorder, replay::ReplayOptions replay,
                                 const std::vector<std::string>& command, const Console& console) {
  SONDE_TRY(analysis.settle_recording(recorder, !command.empty()));
  return record::run_live(
      analysis,
      {.recorder = std::move(recorder),
       .replay = std::move(replay),
       .begin = [&analysis](replay::Replay& started, uint64_t /*since*/) { return analysis.begin(started); },
       .waiting_note = "tracing; Ctrl-C stops and prints"},
      command, console);
}

uint64_t RecordedTracepoint::number(std::string_view field, const replay::Sample& sample) const {
  const tracefs::Field* found = format->field(field);
  return found ? found->number(sample.raw) : 0;
}

std::string_view RecordedTracepoint::text(std::string_view field, const replay::Sample& sample) const {
  const tracefs::Field* found = format->field(field);
  return found ? found->text(sample.raw) : "";
}

std::optional<RecordedTracepoint> find_tracepoint(replay::Replay& replay, std::string_view name) {
  for (uint32_t event = 0; event < replay.metadata().events.size(); ++event)
    if (const auto* format = replay.tracepoints().format(event); format && format->system + ':' + format->name == name)
      return RecordedTracepoint{event, format};
  return std::nullopt;
}

Status ProcessChoice::take(const std::vector<std::string>& operands) {
  if (operands.size() > 1)
    return usage_error("unexpected argument '{}'", operands[1])
        .with_hint("usage: give one command name or process id at most, and put a command to run after --");
  if (!operands.empty()) text_ = operands[0];
  id_ = parse_integer<int32_t>(text_);
  return {};
}

}  // namespace sonde::script
