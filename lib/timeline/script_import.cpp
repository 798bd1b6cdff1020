// The tracepoints in the text of `perf script`, whose payloads are printed as ftrace prints them.
#include "sonde/base/text.h"
#include "sonde/import/script_reader.h"
#include "sonde/timeline/import.h"

namespace sonde::timeline {

bool is_script_text(std::string_view head) {
  const importers::ScriptLikeness likeness = importers::script_likeness(head);
  return likeness == importers::ScriptLikeness::kSure ||
         (likeness == importers::ScriptLikeness::kPossible && !looks_like_trace(head));
}

Status import_script(std::string_view text, std::string_view name, Trace& trace) {
  uint64_t tracepoints = 0, others = 0;
  bool lacks_cpus = false;
  const importers::ScriptRemainder remainder = importers::read_script(text, [&](const importers::ScriptSample& sample) {
    const importers::SampleLine& line = sample.line;
    if (!importers::is_tracepoint_name(line.event) || !line.time || *line.time > INT64_MAX || !line.tid) {
      ++others;
      return;
    }
    ++tracepoints;
    const bool has_cpu = line.cpu >= 0 && line.cpu <= UINT16_MAX;
    lacks_cpus |= !has_cpu;
    trace.nine_decimals |= *line.time % kNanosPerMicro != 0;
    Task& task = trace.task(*line.tid);
    if (line.pid > 0) task.tgid = *line.pid;
    if (task.name != line.comm) task.name = line.comm;
    const EventType* type = trace.text_type(line.event.substr(line.event.find(':') + 1));
    trace.events.push_back(
        {*line.time, has_cpu ? static_cast<uint32_t>(*line.cpu) : 0, *line.tid, type, line.payload, line.comm});
  });
  if (tracepoints == 0)
    return fail("{} is the text of 'perf script', and has no tracepoints with times and threads", name)
        .with_hint("--to firefox and --to speedscope show its samples over time");
  for (Notice& notice : remainder.notices(name)) trace.warnings.push_back(std::move(notice));
  if (others != 0)
    trace.warnings.push_back(
        {fmt::format("{}: {} samples that are not tracepoints were left out", name, format_count(others)),
         "--to firefox keeps them"});
  if (lacks_cpus)
    trace.warnings.push_back(
        {fmt::format("{} does not say which CPU each event was on, so all are shown on CPU 0", name),
         "record with --sample-cpu"});
  return {};
}

}  // namespace sonde::timeline
