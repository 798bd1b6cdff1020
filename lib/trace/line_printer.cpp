#include "line_printer.h"

#include "sonde/base/append.h"
#include "sonde/base/text.h"

namespace sonde::trace {
namespace {

// With three decimals, in at least `width` characters.
void append_millis(uint64_t nanos, size_t width, std::string& out) {
  constexpr size_t kDecimals = 3;
  constexpr uint64_t kMicrosPerMilli = 1000;
  const uint64_t micros = (nanos + kNanosPerMicro / 2) / kNanosPerMicro;
  append_number(out, micros / kMicrosPerMilli, {.width = width - kDecimals - 1});
  out += '.';
  append_number(out, micros % kMicrosPerMilli, {.width = kDecimals, .fill = '0'});
}

void write_fields(const tracefs::EventFormat& format, std::string_view raw, JsonWriter& json) {
  json.key("fields").begin_object();
  for (const tracefs::Field& field : format.own_fields()) {
    if (field.is_string)
      json.field(field.name, field.text(raw));
    else if (!field.is_number())
      json.field(field.name, to_hex(field.bytes(raw)));
    else if (field.is_signed)
      json.field(field.name, static_cast<int64_t>(field.number(raw)));
    else
      json.field(field.name, field.number(raw));
  }
  json.end_object();
}

}  // namespace

std::span<const replay::FrameId> LinePrinter::frames_of(const replay::Sample& sample, bool with_kernel) {
  if (!replay_.has_stacks(sample.event)) return {};
  const auto part = with_kernel ? script::StackPart::kWhole : script::StackPart::kUser;
  const std::span<const replay::FrameId> frames = script::traced_stack(replay_, sample, part);
  unnamed_.count(replay_.frames(), frames);
  return frames.first(std::min(frames.size(), style_.most_frames));
}

void LinePrinter::start_line(const replay::Sample& sample, uint64_t time, std::optional<uint64_t> duration) {
  constexpr size_t kTimeWidth = 10, kDurationWidth = 6;
  line_.clear();
  append_millis(time - std::min(start_, time), kTimeWidth, line_);
  line_ += " (";
  if (duration) append_millis(*duration, kDurationWidth, line_);
  line_ += duration ? " ms): " : "         ): ";
  if (style_.shows_comm) {
    append_printable(line_, sample.thread->name);
    line_ += '/';
  }
  append_number(line_, static_cast<uint32_t>(sample.tid));
  line_ += ' ';
}

void LinePrinter::end_line(const replay::Sample& sample, bool with_kernel) {
  constexpr size_t kFrameIndent = 39;  // as in perf
  line_ += '\n';
  for (const replay::FrameId frame : frames_of(sample, with_kernel)) {
    const replay::Function& function = replay_.frames().function_of(frame);
    line_.append(kFrameIndent, ' ');
    append_printable(line_, function.name);
    line_ += " (";
    append_printable(line_, function.object->path());
    line_ += ")\n";
  }
  out_.write(line_);
  ++lines_;
}

void LinePrinter::start_object(JsonWriter& json, std::string_view type, const replay::Sample& sample,
                               uint64_t time) const {
  json.begin_object().field("type", type).field("time_ns", time).field("comm", sample.thread->name);
  json.field("pid", sample.pid).field("tid", sample.tid);
}

void LinePrinter::end_object(JsonWriter& json, const replay::Sample& sample, bool with_kernel) {
  if (replay_.has_stacks(sample.event)) {
    json.key("stack").begin_array();
    for (const replay::FrameId frame : frames_of(sample, with_kernel))
      json.value(replay_.frames().function_of(frame).name);
    json.end_array();
  }
  json.end_object();
  out_.write("\n");
  ++lines_;
}

void LinePrinter::print_call(const Call& call, const replay::Sample& sample) {
  if (!wants_more()) return;
  const bool is_timed = !call.has(kCallIsUntimed);
  if (style_.json) {
    JsonWriter json(out_);
    start_object(json, "call", sample, call.record.began);
    write_call(call, table_, json);
    if (is_timed)
      json.field("duration_ns", call.record.duration);
    else
      json.key("duration_ns").null();
    return end_object(json, sample, style_.kernel_frames);
  }
  start_line(sample, call.record.began, is_timed ? std::optional<uint64_t>(call.record.duration) : std::nullopt);
  if (!is_timed && !call.has(kCallNeverReturns)) line_ += " ... [continued]: ";
  append_call(call, table_, line_);
  end_line(sample, style_.kernel_frames);
}

void LinePrinter::print_event(const replay::Sample& sample) {
  if (!wants_more()) return;
  const std::string& name = replay_.setting().events[sample.event].name;
  const tracefs::EventFormat* format = replay_.tracepoints().format(sample.event);
  if (style_.json) {
    JsonWriter json(out_);
    start_object(json, "event", sample, sample.time);
    json.field("name", name);
    if (format) write_fields(*format, sample.raw, json);
    return end_object(json, sample, /*with_kernel=*/true);
  }
  const auto symbol_at = [&](uint64_t address) { return replay::kernel_symbol_at(sample.thread->kernel, address); };
  std::string text = name + '(';
  if (format) format->print(sample.raw, {symbol_at, replay_.tracepoints().kernel_strings()}, text);
  start_line(sample, sample.time, std::nullopt);
  append_printable(line_, text + ')');
  end_line(sample, /*with_kernel=*/true);
}

void LinePrinter::print_loss(uint64_t count) {
  if (!style_.json && count > 0 && wants_more()) out_.print("LOST {} events!\n", count);
}

}  // namespace sonde::trace
