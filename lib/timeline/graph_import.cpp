#include "graph_import.h"

#include "sonde/base/text.h"

namespace sonde::timeline {

void GraphImporter::find_first_tasks() {
  scanned_ = true;
  for (std::string_view rest = text_; !rest.empty();) {
    const auto change = parse_graph_switch(take_until(rest, '\n'));
    if (!change) continue;
    running_.try_emplace(change->cpu, change->from);
    has_switches_ = true;
  }
}

TaskColumn GraphImporter::task_on(uint32_t cpu) {
  constexpr int32_t kBeyondRealIds = 1 << 22;
  if (!scanned_) find_first_tasks();
  // With no switch anywhere, one task was traced, wherever it ran.
  const TaskColumn unknown{"<unnamed>", kBeyondRealIds + static_cast<int32_t>(has_switches_ ? cpu : 0)};
  return running_.try_emplace(cpu, unknown).first->second;
}

void GraphImporter::emit(bool entry, const OpenCall& call, Event event) {
  std::string_view& payload = payloads_[{call.function, call.depth, entry}];
  if (payload.empty())
    payload = trace_.keep(fmt::format("{} {} ({})", entry ? "-->" : "<--", call.function, call.depth));
  event.type = trace_.text_type(entry ? "funcgraph_entry" : "funcgraph_exit");
  event.payload = payload;
  if (entry) event.time = call.start;
  trace_.events.push_back(event);
}

void GraphImporter::add(const GraphLine& line) {
  using Kind = GraphLine::Kind;
  if (line.kind == Kind::kDecoration) return;
  const TaskColumn task = line.task ? *line.task : task_on(line.cpu);
  if (task.name != "<...>") trace_.task(task.tid).name = task.name;
  Thread& thread = threads_[task.tid != 0 ? task.tid : -int64_t{line.cpu}];
  invented_times_ |= !line.time;
  trace_.nine_decimals = true;
  // Times are often rounded where durations are not, and a task's calls must not overlap for that.
  const uint64_t previous = thread.now;
  thread.now = std::max(thread.now, line.time ? line.time->nanos : 0);
  Event event{.time = thread.now, .cpu = line.cpu, .tid = task.tid, .task = task.name};
  if (line.kind == Kind::kComment) {
    event.type = trace_.text_type(kMarkerEvent);
    event.payload = line.text;
    trace_.events.push_back(event);
    return;
  }
  const uint32_t deepest_kept = line.depth + (line.kind == Kind::kExit ? 1 : 0);
  while (!thread.calls.empty() && thread.calls.back().depth >= deepest_kept) thread.calls.pop_back();
  const uint64_t duration = line.duration.value_or(0);
  OpenCall call{line.text.empty() ? "?" : line.text, thread.now, line.depth};
  if (line.kind == Kind::kExit && !thread.calls.empty() && thread.calls.back().depth == line.depth) {
    call = thread.calls.back();
    thread.calls.pop_back();
  } else {
    // With a threshold, or in a call that began before the trace, there is only the exit.
    if (line.kind == Kind::kExit && line.time) call.start -= std::min(call.start, duration);
    emit(true, call, event);
  }
  if (line.kind == Kind::kEntry) {
    thread.calls.push_back(call);
    return;
  }
  if (line.kind == Kind::kLeaf || !line.time) thread.now = std::max(previous, call.start + duration);
  event.time = thread.now;
  emit(false, call, event);
}

}  // namespace sonde::timeline
