#include "batch_text.h"

#include <algorithm>

#include "hardware_text.h"
#include "record_text.h"
#include "sonde/base/append.h"
#include "sonde/base/text.h"

namespace sonde::script {
namespace {

// perf's columns.
constexpr NumberStyle kSecondsColumn{.width = 5}, kPeriodColumn{.width = 10}, kWeightColumn{.width = 16};
constexpr NumberStyle kMicrosColumn{.width = 6, .fill = '0'}, kNanosColumn{.width = 9, .fill = '0'};
constexpr NumberStyle kHexColumn{.width = 16, .base = 16};
constexpr size_t kCommWidth = 16;

constexpr uint32_t kFrameFields = kFieldSymbol | kFieldSymbolOffset | kFieldObject | kFieldSourceLine;

constexpr uint32_t kBranchFields = kFieldBranches | kFieldBranchSymbols | kFieldBranchOffsets;
constexpr uint32_t kMemoryFields = kFieldDataSource | kFieldWeight | kFieldLatency;
constexpr uint32_t kLastFields = kFieldInterruptRegisters | kFieldUserRegisters | kBranchFields |
                                 kFieldPhysicalAddress | kFieldDataPageSize | kFieldCodePageSize;

std::string_view mode_letter(uint16_t cpu_mode) {
  switch (cpu_mode) {
    case PERF_RECORD_MISC_KERNEL:
      return "K";
    case PERF_RECORD_MISC_USER:
      return "U";
    case PERF_RECORD_MISC_HYPERVISOR:
      return "H";
    case PERF_RECORD_MISC_GUEST_KERNEL:
      return "G";
    case PERF_RECORD_MISC_GUEST_USER:
      return "g";
    default:
      return "";
  }
}

std::string misc_letters(const replay::Sample& sample, bool off_cpu) {
  std::string letters(mode_letter(sample.cpu_mode()));
  if (off_cpu) letters += sample.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? "Sp" : "S";
  return fmt::format("{:<6}", letters);
}

bool is_page_fault(const perf_event_attr& attr) {
  return attr.type == PERF_TYPE_SOFTWARE &&
         (attr.config == PERF_COUNT_SW_PAGE_FAULTS || attr.config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
          attr.config == PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

bool shows_record(const ScriptStyle& style, uint32_t type) {
  return (style.show_tasks && (type == PERF_RECORD_COMM || type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT)) ||
         (style.show_maps && (type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2)) ||
         (style.show_switches && (type == PERF_RECORD_SWITCH || type == PERF_RECORD_SWITCH_CPU_WIDE)) ||
         (style.show_lost && type == PERF_RECORD_LOST) || (style.show_cgroups && type == PERF_RECORD_CGROUP) ||
         (style.show_namespaces && type == PERF_RECORD_NAMESPACES) ||
         (style.show_programs && (type == PERF_RECORD_KSYMBOL || type == PERF_RECORD_BPF_EVENT));
}

}  // namespace

BatchText::BatchText(const ScriptStyle& style, const replay::ReplayOptions& options)
    : style_(style),
      filter_(options.filter),
      demangle_(options.search.demangle),
      frames_(style, options.search.demangle) {}

void BatchText::adopt(const std::shared_ptr<const replay::Setting>& setting) {
  setting_ = setting;
  events_.clear();
  prefixes_ = {};
  size_t width = 0;
  for (const replay::EventFacts& event : setting->events) width = std::max(width, event.name.size());
  for (const replay::EventFacts& event : setting->events) {
    const bool has_stacks = event.has_stacks && !style_.hide_stacks;
    const uint32_t fields = style_.fields.for_event(event.layout.attr(), has_stacks);
    events_.push_back(
        {fields, has_stacks && (fields & kFieldIp), fmt::format("{:>{}}: ", printable(event.name), width)});
  }
}

void BatchText::append_time(uint64_t time) {
  if (style_.relative_time || style_.delta_time) {
    const uint64_t origin = time_origin_.value_or(time);
    if (!time_origin_ || style_.delta_time) time_origin_ = time;
    time -= std::min(origin, time);
  }
  append_number(text_, time / kNanosPerSecond, kSecondsColumn);
  text_ += '.';
  if (style_.nanoseconds)
    append_number(text_, time % kNanosPerSecond, kNanosColumn);
  else
    append_number(text_, time % kNanosPerSecond / kNanosPerMicro, kMicrosColumn);
  text_ += ": ";
}

void BatchText::append_prefix(const replay::Sample& sample, const EventStyle& event) {
  const uint32_t fields = event.fields;
  const std::tuple key{sample.thread->comm, sample.pid, sample.tid, sample.cpu, &event};
  Prefix& prefix = prefixes_[extend_hash(extend_hash(sample.event, sample.tid), sample.cpu) % prefixes_.size()];
  if (prefix.key != key) {
    prefix = {key, ""};
    if (fields & kFieldComm)
      prefix.text += fmt::format("{:>{}} ", printable(sample.thread->name), event.stacks ? 0 : kCommWidth);
    if ((fields & kFieldPid) && (fields & kFieldTid))
      prefix.text += fmt::format("{:5}/{:<5} ", sample.pid, sample.tid);
    else if (fields & (kFieldPid | kFieldTid))
      prefix.text += fmt::format("{:5} ", fields & kFieldPid ? sample.pid : sample.tid);
    if (fields & kFieldCpu) prefix.text += fmt::format("[{:03}] ", sample.cpu);
  }
  text_ += prefix.text;
  if (fields & kFieldMisc) text_ += misc_letters(sample, setting_->events[sample.event].name == replay::kOffCpuEvent);
  if (fields & kFieldTime) append_time(sample.time);
}

std::span<const replay::Place> BatchText::up_to_last_frame(std::span<const replay::Place> stack) {
  if (style_.last_frames.empty()) return stack;
  const auto last = std::ranges::find_if(stack, [this](const replay::Place& place) {
    return is_last_frame_.get(place.key, [&] {
      return std::ranges::count(style_.last_frames,
                                replay::function_name(replay::code_at(place).symbol, place.offset, demangle_)) > 0;
    });
  });
  return last == stack.end() ? stack : stack.first(last - stack.begin() + 1);
}

void BatchText::append_frames(const replay::Sample& sample, const EventStyle& event, replay::BatchReader& reader) {
  const replay::Place leaf = reader.leaf(sample);
  if (!named_.get(leaf.key, [&] { return replay::code_at(leaf).symbol != nullptr; })) ++unnamed_[leaf.object];
  const uint32_t fields = event.fields & kFrameFields;
  if (event.stacks) {
    text_ += '\n';
    frames_.append_stack(up_to_last_frame(reader.stack(sample)), fields, text_);
  } else {
    text_ += ' ';
    append_number(text_, sample.ip, kHexColumn);
    frames_.append_description(leaf, fields, text_);
  }
}

// A page fault's address is shown with what lies there.
void BatchText::append_data_address(const replay::Sample& sample, uint32_t fields, replay::BatchReader& reader) {
  append_number(text_, sample.address, kHexColumn);
  if (!is_page_fault(setting_->events[sample.event].layout.attr())) return;
  frames_.append_description(reader.place_of_any(sample.address, sample), fields & kFrameFields & ~kFieldSourceLine,
                             text_);
}

void BatchText::append_branch_end(uint64_t address, const replay::Sample& sample, uint32_t fields,
                                  replay::BatchReader& reader) {
  const bool is_bare = (fields & kFieldBranches) && !(fields & kFieldObject);
  const replay::Place place = is_bare ? replay::Place() : reader.place_of_any(address, sample);
  if (fields & kFieldBranches) {
    text_ += fmt::format("{:#x}", address);
  } else if (!(fields & kFieldBranchSymbols)) {
    text_ += fmt::format("{:#x}", place.object->shown_offset(place.offset));
  } else if (const replay::Code code = replay::code_at(place); code.symbol) {
    text_ += fmt::format("{}+{:#x}", printable(replay::display_name(code.symbol->name, demangle_)),
                         code.address - code.symbol->address);
  } else {
    text_ += "[unknown]";
  }
  if (fields & kFieldObject) text_ += fmt::format("({})", printable(place.object->path()));
  text_ += '/';
}

void BatchText::append_branches(const replay::Sample& sample, uint32_t fields, replay::BatchReader& reader) {
  for (size_t at = 0; at < sample.branches.bytes.size(); at += sizeof(perf_branch_entry)) {
    const auto branch = load<perf_branch_entry>(sample.branches.bytes.data() + at);
    if ((fields & kFieldBranches) || !(fields & kFieldBranchSymbols)) text_ += ' ';
    append_branch_end(branch.from, sample, fields, reader);
    append_branch_end(branch.to, sample, fields, reader);
    text_ += describe_branch_flags(branch) + ' ';
  }
}

void BatchText::append_registers(uint64_t abi, uint64_t mask, perfdata::Words values) {
  if (values.empty()) return;
  text_ += fmt::format(" ABI:{} ", abi);
  for (const auto& [name, value] : name_registers(mask, values, setting_->register_names))
    text_ += fmt::format("{:>5}:{:#x} ", name, value);
}

void BatchText::append_memory_fields(const replay::Sample& sample, uint32_t fields) {
  if (fields & kFieldDataSource)
    text_ += fmt::format("{:16x} {}", sample.data_source, describe_data_source(sample.data_source));
  if (fields & kFieldWeight) append_number(text_, sample.weight, kWeightColumn);
  if (fields & kFieldLatency)
    append_number(text_, setting_->events[sample.recorded_event].layout.rare_fields(sample).instruction_latency,
                  kWeightColumn);
}

void BatchText::append_last_fields(const replay::Sample& sample, uint32_t fields, replay::BatchReader& reader) {
  const perfdata::SampleLayout& layout = setting_->events[sample.recorded_event].layout;
  const perfdata::RareFields rare = layout.rare_fields(sample);
  if (fields & kFieldInterruptRegisters)
    append_registers(rare.registers_abi, layout.attr().sample_regs_intr, rare.registers);
  if (fields & kFieldUserRegisters)
    append_registers(sample.registers_abi, layout.attr().sample_regs_user, sample.registers);
  if (fields & kBranchFields) append_branches(sample, fields, reader);
  if (fields & kFieldPhysicalAddress) append_number(text_, sample.physical_address, kHexColumn);
  if (fields & kFieldDataPageSize) text_ += ' ' + describe_page_size(rare.data_page_size);
  if (fields & kFieldCodePageSize) text_ += ' ' + describe_page_size(rare.code_page_size);
}

void BatchText::append_sample(const replay::Sample& sample, replay::BatchReader& reader) {
  const EventStyle& event = events_[sample.event];
  const uint32_t fields = event.fields;
  if (fields == 0) return;
  ++samples_;
  append_prefix(sample, event);
  if (fields & kFieldPeriod) {
    append_number(text_, sample.period, kPeriodColumn);
    text_ += ' ';
  }
  if (fields & kFieldEvent) text_ += event.label;
  if ((fields & kFieldTrace) && !sample.raw.empty()) {
    payload_.clear();
    reader.print_payload(sample, payload_);
    append_printable(text_, payload_);
  }
  if (fields & kFieldAddress) append_data_address(sample, fields, reader);
  if (fields & kMemoryFields) append_memory_fields(sample, fields);
  if (fields & kFieldCgroup) text_ += ' ' + printable(setting_->cgroups->path_of(sample.cgroup));
  if (fields & kFieldIp) append_frames(sample, event, reader);
  if (fields & kLastFields) append_last_fields(sample, fields, reader);
  text_ += '\n';
}

void BatchText::append_record(perfdata::Record record, const replay::Sample& when) {
  if (!shows_record(style_, record.type()) || !filter_.admits_moment(when.cpu, when.time) ||
      !filter_.admits_thread(when.pid, when.tid, when.thread->name))
    return;
  append_prefix(when, events_[when.event]);
  text_ += describe_record(record);
  text_ += '\n';
}

void BatchText::format(const replay::Batch& batch, replay::BatchReader& reader, std::string& text) {
  if (batch.setting != setting_) adopt(batch.setting);
  text_ = std::move(text);  // for its memory
  text_.clear();
  reader.read(
      batch, [&](const replay::Sample& sample) { append_sample(sample, reader); },
      [&](perfdata::Record record, const replay::Sample& when) { append_record(record, when); });
  text = std::move(text_);
}

}  // namespace sonde::script
