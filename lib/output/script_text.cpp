#include "sonde/output/script_text.h"

#include <algorithm>
#include <charconv>

#include "sonde/base/escape.h"
#include "sonde/base/text.h"

namespace sonde::output {
namespace {

constexpr size_t kTextBatch = size_t{64} << 10;
constexpr uint32_t kFrameFields = kFieldSymbol | kFieldSymbolOffset | kFieldObject | kFieldSourceLine;

// Several of these run per sample, where a format string would cost more than all the rest.
void append_padded(std::string& text, uint64_t value, size_t width, char fill = ' ', int base = 10) {
  char digits[20];
  const size_t length = std::to_chars(digits, std::end(digits), value, base).ptr - digits;
  text.append(width - std::min(width, length), fill).append(digits, length);
}

std::string misc_letters(uint16_t misc, bool off_cpu) {
  constexpr std::string_view kModes[] = {"", "K", "U", "H", "G", "g", "", ""};
  const char* wait = !off_cpu ? "" : misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? "Sp" : "S";
  return fmt::format("{:<6}", std::string(kModes[misc & PERF_RECORD_MISC_CPUMODE_MASK]) + wait);
}

}  // namespace

const ScriptPrinter::EventStyle& ScriptPrinter::style_of(uint32_t wanted) {
  if (wanted < events_.size()) return events_[wanted];
  const auto& events = replay_.metadata().events;
  size_t width = 0;
  for (uint32_t event = 0; event < events.size(); ++event) width = std::max(width, replay_.event_name(event).size());
  prefixes_ = {};
  for (auto event = static_cast<uint32_t>(events_.size()); event < events.size(); ++event) {
    const bool has_stacks = replay_.has_stacks(event) && !style_.hide_stacks;
    const uint32_t fields = style_.fields.for_event(events[event].attr, has_stacks);
    const bool stacks = has_stacks && (fields & kFieldIp);
    const auto alike = [&](const FrameTexts& texts) {
      return texts.fields == (fields & kFrameFields) && texts.stacks == stacks;
    };
    const size_t texts = std::find_if(frame_texts_.begin(), frame_texts_.end(), alike) - frame_texts_.begin();
    if (texts == frame_texts_.size()) frame_texts_.push_back({fields & kFrameFields, stacks});
    events_.push_back({fields, stacks, fmt::format("{:>{}}: ", printable(replay_.event_name(event)), width), texts});
  }
  return events_[wanted];
}

void ScriptPrinter::append_time(uint64_t time) {
  if (style_.relative_time || style_.delta_time) {
    const uint64_t origin = time_origin_.value_or(time);
    if (!time_origin_ || style_.delta_time) time_origin_ = time;
    time -= std::min(origin, time);
  }
  append_padded(text_, time / kNanosPerSecond, 5);
  text_ += '.';
  append_padded(text_, time % kNanosPerSecond / (style_.nanoseconds ? 1 : 1000), style_.nanoseconds ? 9 : 6, '0');
  text_ += ": ";
}

void ScriptPrinter::append_prefix(const replay::Sample& sample, const EventStyle& event) {
  const uint32_t fields = event.fields;
  const std::tuple key{sample.thread->comm, sample.pid, sample.tid, sample.cpu, &event};
  Prefix& prefix = prefixes_[(static_cast<uint32_t>(sample.tid) * 7 + sample.cpu) % prefixes_.size()];
  if (prefix.key != key) {
    prefix = {key, ""};
    if (fields & kFieldComm)
      prefix.text += fmt::format("{:>{}} ", printable(replay_.comm(sample.thread->comm)), event.stacks ? 0 : 16);
    if ((fields & kFieldPid) && (fields & kFieldTid))
      prefix.text += fmt::format("{:5}/{:<5} ", sample.pid, sample.tid);
    else if (fields & (kFieldPid | kFieldTid))
      prefix.text += fmt::format("{:5} ", fields & kFieldPid ? sample.pid : sample.tid);
    if (fields & kFieldCpu) prefix.text += fmt::format("[{:03}] ", sample.cpu);
  }
  text_ += prefix.text;
  if (fields & kFieldMisc)
    text_ += misc_letters(sample.misc, replay_.metadata().events[sample.event].name == replay::kOffCpuEvent);
  if (fields & kFieldTime) append_time(sample.time);
}

std::string ScriptPrinter::describe(replay::FrameId id, uint32_t fields) {
  replay::Frames& frames = replay_.frames();
  const replay::Frame frame = frames[id];
  const replay::Function& function = frames.function(frame.function);
  std::string text;
  if (fields & kFieldSymbol) {
    text = ' ' + (function.resolved() ? printable(function.name) : "[unknown]");
    if (function.symbol && (fields & kFieldSymbolOffset))
      text += fmt::format("+{:#x}", frame.address - function.symbol->address);
  }
  if ((fields & kFieldObject) && !function.inlined) text += fmt::format(" ({})", printable(frame.object->path()));
  if ((fields & kFieldSourceLine) && frame.object->kind() != symbols::ObjectKind::kUnknown) {
    const auto [file, line] = frames.location(id);
    if (file.empty())
      text += fmt::format("\n  {}[{:x}]", printable(frame.object->name()), frame.object->shown_offset(frame.address));
    else
      text += fmt::format("\n  {}:{}", printable(style_.full_source_path ? file : base_name(file)), line);
  }
  return function.inlined ? text + " (inlined)" : text;
}

const std::string& ScriptPrinter::frame_text(replay::FrameId id, const EventStyle& event) {
  FrameTexts& texts = frame_texts_[event.frame_texts];
  if (id >= texts.by_frame.size()) texts.by_frame.resize(replay_.frames().size());
  std::string& text = texts.by_frame[id];
  if (!text.empty()) return text;
  if (!event.stacks) return text = describe(id, texts.fields);
  replay::Frames& frames = replay_.frames();
  const uint64_t offset = frames[id].object->shown_offset(frames[id].offset);
  for (const replay::FrameId call : style_.inlined ? frames.with_inlined(id) : std::span(&id, 1))
    text += fmt::format("\t{:16x}{}\n", offset, describe(call, texts.fields));
  return text;
}

void ScriptPrinter::append_frames(const replay::Sample& sample, const EventStyle& event) {
  const replay::FrameId leaf = replay_.leaf(sample);
  if (const replay::Function& function = replay_.frames().function_of(leaf); !function.resolved())
    ++unnamed_[function.object];
  if (event.stacks) {
    text_ += '\n';
    for (const replay::FrameId frame : replay_.stack(sample).frames) text_ += frame_text(frame, event);
  } else {
    text_ += ' ';
    append_padded(text_, sample.ip, 16, ' ', 16);
    text_ += frame_text(leaf, event);
  }
}

// A page fault's address is shown with what lies there.
void ScriptPrinter::append_data_address(const replay::Sample& sample, uint32_t fields) {
  append_padded(text_, sample.address, 16, ' ', 16);
  const perf_event_attr& attr = replay_.metadata().events[sample.event].attr;
  const bool fault = attr.config == PERF_COUNT_SW_PAGE_FAULTS || attr.config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
                     attr.config == PERF_COUNT_SW_PAGE_FAULTS_MAJ;
  if (attr.type != PERF_TYPE_SOFTWARE || !fault) return;
  replay::Sample data = sample;
  data.ip = sample.address;
  data.misc = replay_.machine().kernel().find(sample.address) ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
  text_ += describe(replay_.leaf(data), fields & ~kFieldSourceLine);
}

void ScriptPrinter::append_branches(const replay::Sample& sample) {
  for (size_t word = 0; word < sample.branches.size(); word += 3) {
    const uint64_t flags = sample.branches[word + 2];
    text_ += fmt::format(" {:#x}/{:#x}/{}/{}/{}/{}/ ", sample.branches[word], sample.branches[word + 1],
                         flags & 1   ? 'M'
                         : flags & 2 ? 'P'
                                     : '-',
                         flags & 4 ? 'X' : '-', flags & 8 ? 'A' : '-', flags >> 4 & 0xffff);
  }
}

void ScriptPrinter::on_sample(const replay::Sample& sample) {
  const EventStyle& event = style_of(sample.event);
  const uint32_t fields = event.fields;
  if (fields == 0) return;
  ++samples_;
  append_prefix(sample, event);
  if (fields & kFieldPeriod) {
    append_padded(text_, sample.period, 10);
    text_ += ' ';
  }
  if (fields & kFieldEvent) text_ += event.label;
  if ((fields & kFieldTrace) && !sample.raw.empty()) {
    payload_.clear();
    replay_.tracepoints().print(sample.event, sample.raw, payload_);
    text_ += printable(payload_);
  }
  if (fields & kFieldAddress) append_data_address(sample, fields);
  if (fields & kFieldWeight) append_padded(text_, sample.weight, 16);
  if (fields & kFieldIp) append_frames(sample, event);
  if (fields & kFieldBranches) append_branches(sample);
  if (fields & kFieldPhysicalAddress) append_padded(text_, sample.physical_address, 16, ' ', 16);
  text_ += '\n';
  if (text_.size() >= kTextBatch) on_pause();
}

void ScriptPrinter::on_record(perfdata::Record record, const replay::Sample& when) {
  const uint32_t type = record.type();
  const bool shown =
      (style_.show_tasks && (type == PERF_RECORD_COMM || type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT)) ||
      (style_.show_maps && (type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2)) ||
      (style_.show_switches && (type == PERF_RECORD_SWITCH || type == PERF_RECORD_SWITCH_CPU_WIDE)) ||
      (style_.show_lost && type == PERF_RECORD_LOST);
  const replay::Filter& filter = replay_.options().filter;
  if (!shown || !filter.admits_moment(when.cpu, when.time) ||
      !filter.admits_thread(when.pid, when.tid, replay_.comm(when.thread->comm)))
    return;
  replay::Sample shown_as = when;
  // A name that the recorder made up has no thread of its own at the end.
  if (const auto comm = perfdata::decode_comm(record); comm && type == PERF_RECORD_COMM)
    shown_as.thread = &replay_.machine().thread(comm->pid, comm->tid);
  append_prefix(shown_as, style_of(when.event));
  text_ += describe_record(record) + '\n';
}

std::vector<profile::UnnamedCode> ScriptPrinter::unnamed_code() const {
  std::vector<profile::UnnamedCode> all;
  for (const auto& [object, samples] : unnamed_) all.push_back({object, samples, samples});
  std::sort(all.begin(), all.end());
  return all;
}

void ScriptPrinter::on_pause() {
  out_.write(text_);
  text_.clear();
}

}  // namespace sonde::output
