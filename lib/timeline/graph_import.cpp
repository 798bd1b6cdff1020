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

std::string_view GraphImporter::payload_of(bool entry, std::string_view function, uint32_t depth) {
  std::string_view& payload = payloads_[{function, depth, entry}];
  if (payload.empty()) payload = trace_.keep(fmt::format("{} {} ({})", entry ? "-->" : "<--", function, depth));
  return payload;
}

void GraphImporter::emit(bool entry, const OpenCall& call, Event event) {
  event.type = trace_.text_type(entry ? "funcgraph_entry" : "funcgraph_exit");
  event.payload = payload_of(entry, call.function, call.depth);
  if (entry) event.time = call.start;
  trace_.events.push_back(event);
}

// An interrupt can come between the timing of a return and its record. It is then printed within a call that is too
// short to hold it. Takes such callees out, moved to after `end` and one level up.
std::vector<GraphImporter::Finished> GraphImporter::take_late_callees(Thread& thread, const OpenCall& call,
                                                                      uint64_t end) {
  constexpr uint64_t kRounding = kNanosPerMicro;  // of the longest durations
  std::vector<Finished>& finished = thread.finished;
  size_t kept = finished.size();
  uint64_t first_start = 0;
  for (uint64_t time = call.callee_time; time > end - call.start + kRounding && kept > 0;) {
    const Finished& callee = finished[kept - 1];
    if (callee.depth != call.depth + 1 || trace_.events[callee.exit].time <= end) break;
    first_start = trace_.events[callee.entry].time;
    time -= std::min(time, trace_.events[callee.exit].time - first_start);
    --kept;
    while (kept > 0 && finished[kept - 1].depth > callee.depth) --kept;
  }
  std::vector<Finished> late(finished.begin() + static_cast<ptrdiff_t>(kept), finished.end());
  finished.resize(kept);
  // At the very time of the return, they would still be sorted before it.
  const uint64_t delay = first_start > end ? 0 : end + 1 - first_start;
  for (Finished& callee : late) {
    --callee.depth;
    for (const size_t index : {callee.entry, callee.exit}) {
      trace_.events[index].time += delay;
      trace_.events[index].payload = payload_of(index == callee.entry, callee.function, callee.depth);
    }
  }
  return late;
}

void GraphImporter::finish(Thread& thread, const Finished& call) {
  thread.now = trace_.events[call.exit].time;
  thread.finished.push_back(call);
  if (!thread.calls.empty() && thread.calls.back().depth + 1 == call.depth)
    thread.calls.back().callee_time += thread.now - trace_.events[call.entry].time;
}

// Moves the callees that end after their caller earlier, and with them whatever they then run into.
void GraphImporter::fit_callees(const Thread& thread, const OpenCall& call, uint64_t end) {
  std::vector<std::pair<uint32_t, uint64_t>> limits{{call.depth, end}};  // for the next callee of each open depth
  for (size_t left = thread.finished.size(); left > 0 && thread.finished[left - 1].depth > call.depth; --left) {
    const Finished& callee = thread.finished[left - 1];
    while (limits.back().first >= callee.depth) limits.pop_back();
    uint64_t& start = trace_.events[callee.entry].time;
    uint64_t& stop = trace_.events[callee.exit].time;
    if (stop <= limits.back().second && limits.size() == 1) return;
    const uint64_t excess = std::min(stop - std::min(stop, limits.back().second), start);
    start -= excess;
    stop -= excess;
    limits.back().second = start;
    limits.emplace_back(callee.depth, stop);
  }
}

// Not before the end of the last call that was no callee of it.
uint64_t GraphImporter::start_of_lone_exit(const Thread& thread, const GraphLine& line, uint64_t end) const {
  const uint64_t start = end - std::min(end, line.duration.value_or(0));
  const auto is_no_callee = [&](const Finished& other) { return other.depth <= line.depth; };
  const auto earlier = std::find_if(thread.finished.rbegin(), thread.finished.rend(), is_no_callee);
  return earlier == thread.finished.rend() ? start : std::max(start, trace_.events[earlier->exit].time);
}

void GraphImporter::add(const GraphLine& line) {
  using Kind = GraphLine::Kind;
  if (line.kind == Kind::kDecoration) return;
  const TaskColumn task = line.task ? *line.task : task_on(line.cpu);
  if (task.name != "<...>") trace_.task(task.tid).name = task.name;
  Thread& thread = threads_[task.tid != 0 ? task.tid : -int64_t{line.cpu}];
  invented_times_ |= !line.time;
  trace_.nine_decimals = true;
  // A task's calls must not overlap, however their times are rounded.
  thread.now = std::max(thread.now, line.time && line.kind != Kind::kExit ? line.time->nanos : 0);
  Event event{.time = thread.now, .cpu = line.cpu, .tid = task.tid, .task = task.name};
  if (line.kind == Kind::kComment) {
    event.type = trace_.text_type(kMarkerEvent);
    event.payload = line.text;
    trace_.events.push_back(event);
    return;
  }

  const uint32_t deepest_kept = line.depth + (line.kind == Kind::kExit ? 1 : 0);
  while (!thread.calls.empty() && thread.calls.back().depth >= deepest_kept) thread.calls.pop_back();
  const uint64_t printed_end = std::max(thread.now, line.time ? line.time->nanos : 0);
  OpenCall call{line.text.empty() ? "?" : line.text, thread.now, line.depth, trace_.events.size()};
  if (line.kind == Kind::kExit && !thread.calls.empty() && thread.calls.back().depth == line.depth) {
    call = thread.calls.back();
    thread.calls.pop_back();
  } else {
    // With a threshold, or in a call that began before the trace, there is only the exit.
    if (line.kind == Kind::kExit && line.time) call.start = start_of_lone_exit(thread, line, printed_end);
    emit(true, call, event);
  }
  if (line.kind == Kind::kEntry) {
    thread.calls.push_back(call);
    return;
  }

  event.time = line.duration ? call.start + *line.duration : printed_end;
  const std::vector<Finished> late = take_late_callees(thread, call, event.time);
  fit_callees(thread, call, event.time);
  emit(false, call, event);
  finish(thread, {call.function, call.entry, trace_.events.size() - 1, call.depth});
  for (const Finished& interrupt : late) finish(thread, interrupt);
}

}  // namespace sonde::timeline
