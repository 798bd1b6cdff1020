#include <algorithm>
#include <cctype>

#include "atrace_import.h"
#include "graph_import.h"
#include "sonde/base/input.h"
#include "sonde/base/progress.h"
#include "sonde/base/text.h"
#include "sonde/base/text_input.h"
#include "sonde/timeline/fields.h"
#include "sonde/timeline/import.h"
#include "text_line.h"

namespace sonde::timeline {
namespace {

// Old systrace files hold the text as a JavaScript string, and people cut it out of them as it is.
std::string_view without_line_continuation(std::string_view line) {
  line = line.substr(0, line.find_last_not_of(" \t\r") + 1);
  for (const std::string_view ending : {"\\n\\", "\\n\";"})
    if (line.ends_with(ending)) return line.substr(0, line.size() - ending.size());
  return line;
}

bool is_heading(std::string_view line) {
  return line.empty() || line.starts_with("version = ") || line.starts_with("cpus=") || line == "TRACE:" ||
         line.starts_with("capturing trace") || (line.starts_with("CPU ") && line.ends_with(" is empty")) ||
         line.find_first_not_of('-') == std::string_view::npos;
}

class TextImporter {
 public:
  TextImporter(std::string_view text, Trace& trace) : text_(text), trace_(trace), graph_(text, trace) {}

  Status run(std::string_view name) {
    const size_t events_before = trace_.events.size();
    constexpr uint64_t kLinesPerProgressStep = 1 << 16;
    uint64_t number = 0, unreadable = 0, first_unreadable = 0;
    bool has_header = false;
    Progress progress("reading", text_.size());
    for (std::string_view rest = text_; !rest.empty();) {
      const std::string_view line = without_line_continuation(take_until(rest, '\n'));
      ++number;
      if (number % kLinesPerProgressStep == 0) progress.update(text_.size() - rest.size());
      has_header |= line.starts_with("# tracer:") || line.starts_with("cpus=");
      if (read_line(line)) continue;
      if (unreadable == 0) first_unreadable = number;
      ++unreadable;
    }
    finish_stack();
    for (const auto& [cpu, count] : pending_losses_) add_loss(cpu, count, last_time_);
    if (trace_.events.size() == events_before && (!has_header || unreadable != 0))
      return fail("{} holds no trace events that sonde can read", name)
          .with_hint("it takes ftrace text, systrace HTML, trace.dat, and perf.data with tracepoints");
    if (unreadable != 0)
      warn(fmt::format("{}: {} {} could not be read; the first is line {}", name, format_count(unreadable),
                       unreadable == 1 ? "line" : "lines", first_unreadable));
    if (counts_ticks_)
      warn(fmt::format("{}: its clock does not count seconds, so each tick is shown as a nanosecond", name));
    if (graph_.invented_times())
      warn(fmt::format("{} has durations but no times, so each task's calls are laid end to end", name),
           "save the trace with 'sonde ftrace -o FILE' to keep the times");
    return {};
  }

 private:
  void warn(std::string message, std::string hint = "") {
    trace_.warnings.push_back({std::move(message), std::move(hint)});
  }

  bool read_line(std::string_view line) {
    const std::string_view trimmed = trim(line);
    if (in_stack_ && trimmed.starts_with("=> ")) {
      stack_.append(" ").append(trimmed);
      return true;
    }
    finish_stack();
    if (line.starts_with('#'))
      read_comment(line);
    else if (const auto event = parse_event_line(line))
      add(*event);
    else if (!is_heading(trimmed) && !read_loss(trimmed))
      return read_graph_line(line);
    return true;
  }

  bool read_graph_line(std::string_view line) {
    if (const auto call = parse_graph_line(line))
      add(*call);
    else if (const auto change = parse_graph_switch(line))
      graph_.add(*change);
    else
      return false;
    return true;
  }

  void read_comment(std::string_view line) {
    if (!line.starts_with("# entries-in-buffer/entries-written:")) return;
    take_until(line, ':');
    const auto kept = parse_integer<uint64_t>(trim(take_until(line, '/')));
    const auto written = parse_integer<uint64_t>(take_until(line, ' '));
    if (kept && written && *written > *kept) trace_.lost_elsewhere += *written - *kept;
  }

  // "CPU:1 [LOST 20 EVENTS]" from the kernel, "CPU:1 [20 EVENTS DROPPED]" from trace-cmd.
  bool read_loss(std::string_view line) {
    if (!line.starts_with("CPU:") || line.find("EVENTS") == std::string_view::npos) return false;
    take_until(line, ':');
    const auto cpu = parse_integer<uint16_t>(take_until(line, ' '));
    line.remove_prefix(std::min(line.find_first_of("0123456789"), line.size()));
    if (cpu) pending_losses_[*cpu] += parse_integer<uint64_t>(take_until(line, ' ')).value_or(0);
    return cpu.has_value();
  }

  void add_loss(uint32_t cpu, uint64_t count, uint64_t time) {
    trace_.events.push_back({.time = time, .cpu = cpu, .type = trace_.text_type(kLossEvent), .lost = count});
  }

  // A loss has no time of its own. It ends at its CPU's next event.
  void advance(uint32_t cpu, uint64_t time) {
    last_time_ = time;
    if (pending_losses_.empty()) return;
    if (const auto pending = pending_losses_.extract(cpu)) add_loss(cpu, pending.mapped(), time);
  }

  void finish_stack() {
    if (in_stack_) trace_.events.back().payload = trace_.keep(std::move(stack_));
    in_stack_ = false;
  }

  void add(const GraphLine& line) {
    advance(line.cpu, line.time ? line.time->nanos : last_time_);
    graph_.add(line);
  }

  void add(const EventLine& line) {
    advance(line.cpu, line.time.nanos);
    counts_ticks_ |= line.time.decimals == 0;
    trace_.nine_decimals |= line.time.decimals == 0 || line.time.decimals > Timestamp::kMicrosecondDecimals;
    Task& task = trace_.task(line.task.tid);
    if (line.tgid != 0) task.tgid = line.tgid;
    if (line.task.name != "<...>" && task.name != line.task.name) task.name = line.task.name;

    Event event{line.time.nanos, line.cpu, line.task.tid, nullptr, line.body, line.task.name, line.flags};
    const std::string_view name = split_name(event.payload);
    if (auto call = name.starts_with("funcgraph_") ? parse_graph_line(event.payload) : std::nullopt) {  // trace-cmd's
      call->time = line.time;
      call->task = line.task;
      call->cpu = line.cpu;
      graph_.add(*call);
      return;
    }
    event.type = trace_.text_type(name);
    trace_.events.push_back(event);
    complete(task, event);
    in_stack_ = name.ends_with("_stack");
    if (in_stack_) stack_ = event.payload;
  }

  // Where the columns do not know a task's name or process, its own events may.
  static void complete(Task& task, const Event& event) {
    if (task.name.empty() && event.type->kind == EventType::Kind::kSwitch)
      task.name = read_switch(event).value_or(Switch{}).prev_name;
    if (task.tgid == 0 && event.type->kind == EventType::Kind::kMarker && event.payload.starts_with("B|"))
      task.tgid = parse_integer<int32_t>(event.payload.substr(2, event.payload.find('|', 2) - 2)).value_or(0);
  }

  // Takes the event's name off `body`. Some events print none, and then it follows from their form.
  std::string_view split_name(std::string_view& body) {
    const auto in_name = [](unsigned char c) {
      return std::isalnum(c) || c == '_' || c == '.' || c == '-' || c == '+' || c == '/';
    };
    const std::string_view name(body.begin(), std::find_if_not(body.begin(), body.end(), in_name));
    const std::string_view after = body.substr(name.size());
    if (!name.empty() && after.starts_with(':')) {
      body = trim(after.substr(1));
      // trace-cmd calls a marker "print", and then names the kernel function that wrote it.
      if (const size_t colon = body.find(": "); name == "print" && colon != std::string_view::npos)
        body.remove_prefix(colon + 2);
      return name == "print" || name == "0" || name.starts_with("tracing_mark_write") ? kMarkerEvent : name;
    }
    if (name.starts_with("sys_") && (after.starts_with('(') || after.starts_with(" -> "))) {
      spelled_name_ = fmt::format("sys_{}{}", after[0] == '(' ? "enter" : "exit", name.substr(name.find('_')));
      return spelled_name_;
    }
    if (body.starts_with("<stack trace")) return "kernel_stack";
    if (body.starts_with("<user stack trace")) return "user_stack";
    return after.empty() || after.find(" <-") != std::string_view::npos ? "function" : "message";
  }

  std::string_view text_;
  Trace& trace_;
  GraphImporter graph_;
  std::map<uint32_t, uint64_t> pending_losses_;
  uint64_t last_time_ = 0;
  bool counts_ticks_ = false, in_stack_ = false;
  std::string stack_, spelled_name_;
};

bool is_line_of_a_trace(std::string_view line) {
  if (line.starts_with("# tracer:") || parse_event_line(line)) return true;
  const auto call = parse_graph_line(line);
  return call && call->duration;
}

}  // namespace

Status import_text(std::string_view text, std::string_view name, Trace& trace) {
  return TextImporter(text, trace).run(name);
}

Status import_trace(std::string_view bytes, std::string_view name, Trace& trace) {
  if (bytes.empty()) return fail("{} is empty", name);
  if (input_kind(bytes) == InputKind::kTraceDat) return import_trace_dat(bytes, name, trace);
  if (is_packed_atrace(bytes)) return import_packed_atrace(bytes, name, trace);
  if (auto text = recoded_text(bytes)) bytes = trace.keep(std::move(*text));
  bytes = without_byte_order_mark(bytes);
  if (input_kind(bytes) == InputKind::kHtml) return import_html(bytes, name, trace);
  return is_script_text(bytes) ? import_script(bytes, name, trace) : import_text(bytes, name, trace);
}

bool looks_like_trace(std::string_view head) {
  head = head.substr(0, kTraceHeadSize);
  if (is_packed_atrace(head)) return true;
  const auto converted = recoded_text(head);
  head = without_byte_order_mark(converted ? *converted : head);
  const InputKind kind = input_kind(head);
  if (kind == InputKind::kTraceDat || kind == InputKind::kHtml) return true;
  // Text that was captured from a terminal or a device may have a NUL in it.
  if (kind != InputKind::kText && kind != InputKind::kBinary) return false;
  const auto lines = split(head, '\n');
  return std::any_of(lines.begin(), lines.end(), is_line_of_a_trace);
}

}  // namespace sonde::timeline
