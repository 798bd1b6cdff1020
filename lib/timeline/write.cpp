#include "sonde/timeline/write.h"

#include "sonde/base/text.h"
#include "sonde/timeline/fields.h"
#include "sonde/tracefs/columns.h"

namespace sonde::timeline {

std::optional<TraceFormat> format_for_path(std::string_view path) {
  if (path.ends_with(".html") || path.ends_with(".htm")) return TraceFormat::kHtml;
  if (path.ends_with(".txt") || path == "-") return TraceFormat::kText;
  if (path.ends_with(".perfetto-trace") || path.ends_with(".pftrace")) return TraceFormat::kPerfetto;
  return std::nullopt;
}

TextWriter::TextWriter(Trace& trace, Sink sink)
    : trace_(trace),
      sink_(std::move(sink)),
      text_("# tracer: nop\n#\n#           TASK-PID       TGID    CPU#  FLAGS    TIMESTAMP  FUNCTION\n") {}

const std::string& TextWriter::line_end(const Event& event) {
  Printed& slot = printed_[absl::Hash<std::string_view>()(event.payload) % kPrintedSlots];
  if (slot.type == event.type && slot.payload == event.payload) return slot.text;
  slot.type = event.type;
  slot.payload = event.payload;
  slot.text = ": ";
  tracefs::append_printable(event.type->name, slot.text);
  slot.text += ": ";
  payload_.clear();
  append_event_text(event, payload_);
  tracefs::append_printable(payload_, slot.text);
  slot.text += '\n';
  return slot.text;
}

void TextWriter::add(const Event& event) {
  constexpr size_t kTgidWidth = 7, kCpuWidth = 3;
  constexpr size_t kFlushSize = size_t{64} << 10;
  if (event.type->kind == EventType::Kind::kLoss) {
    tracefs::append_loss(event.cpu, event.lost, text_);
    return;
  }
  tracefs::append_task(event.task, event.tid, text_);
  if (const int32_t tgid = trace_.task(event.tid).tgid; tgid > 0) {
    text_ += '(';
    tracefs::append_padded(tgid, kTgidWidth, ' ', text_);
    text_ += ") [";
  } else {
    text_ += "(-------) [";
  }
  tracefs::append_padded(event.cpu, kCpuWidth, '0', text_);
  text_ += "] ";
  if (event.type->format) {
    const tracefs::RawEvent raw{.payload = event.payload};
    tracefs::append_context_flags(raw.flags(), raw.preempt_count(), text_);
  } else {
    tracefs::append_printable(event.flags.empty() ? "....." : event.flags, text_);
  }
  text_ += ' ';
  tracefs::append_timestamp(event.time, trace_.nine_decimals, text_);
  text_ += line_end(event);
  if (text_.size() >= kFlushSize) flush();
}

void TextWriter::flush() {
  sink_(text_);
  text_.clear();
}

void write_text(Trace& trace, Output& out) {
  TextWriter writer(trace, [&out](std::string_view text) { out.write(text); });
  trace.for_each([&](const Event& event) {
    if (!out.failed()) writer.add(event);
  });
  writer.flush();
}

std::vector<Notice> shortcomings(const Trace& trace) {
  std::vector<Notice> all = trace.warnings;
  const Trace::Totals& totals = trace.totals();
  if (totals.lost != 0 || totals.gaps != 0)
    all.push_back({fmt::format("{} events were lost while recording", totals.lost ? format_count(totals.lost) : "some"),
                   "record with a larger buffer, or fewer events"});
  if (totals.undecodable != 0)
    all.push_back({fmt::format("{} events or pages are damaged or have no format, and were left out",
                               format_count(totals.undecodable))});
  return all;
}

}  // namespace sonde::timeline
