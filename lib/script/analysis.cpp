#include "sonde/script/analysis.h"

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
