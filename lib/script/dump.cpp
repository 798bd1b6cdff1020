#include "sonde/script/dump.h"

#include "hardware_text.h"
#include "record_text.h"
#include "sonde/base/escape.h"
#include "sonde/symbols/object.h"

namespace sonde::script {
namespace {

class Dumper : public replay::Consumer {
 public:
  Dumper(replay::Recording& recording, std::string_view file, Output& out)
      : recording_(recording), file_(printable(file)), out_(out) {}

  void on_sample(const replay::Sample& sample) override {
    ++samples_[sample.recorded_event];
    // A record that has a group's counts comes once for each of them.
    if (sample.record.data == last_record_ && sample.time == last_time_ && !sample.read.empty()) return;
    last_record_ = sample.record.data;
    last_time_ = sample.time;
    replay::Replay& replay = recording_.replay();
    print_sample(sample.record, replay.setting().events[sample.recorded_event].layout, sample);
    const replay::FrameId leaf = replay.leaf(sample);
    out_.print(" ... thread: {}:{}\n ...... dso: {}\n", printable(sample.thread->name), sample.tid,
               printable(replay.frames()[leaf].object->path()));
  }
  void on_record(perfdata::Record record, const replay::Sample& when) override {
    print_other(record, recording_.replay().setting().events[when.event].layout);
  }
  bool wants_more() const override { return !out_.failed(); }

  void print(perfdata::Record record, const perfdata::EventTable& events) {
    const uint32_t event = events.event_of(record);
    if (event == perfdata::EventTable::kNoEvent) return print_bytes(record);
    perfdata::Sample sample;
    if (record.type() != PERF_RECORD_SAMPLE) return print_other(record, events.layout(event));
    if (!events.layout(event).decode(record, sample)) return print_bytes(record);
    ++samples_[event];
    print_sample(record, events.layout(event), sample);
  }

  const SampleCounts& samples() const { return samples_; }

 private:
  std::string offset_of(perfdata::Record record) const {
    const uint64_t offset = recording_.reader().offset_of(record);
    return offset ? fmt::format("{:#x}", offset) : "0";
  }

  void print_bytes(perfdata::Record record) {
    constexpr size_t kInLine = 16, kHexWidth = 3 * kInLine;
    out_.print("\n{}@{} [{:#x}]: event: {}\n.\n. ... raw event: size {} bytes\n", offset_of(record), file_,
               record.size(), record.type(), record.size());
    for (size_t at = 0; at < record.size(); at += kInLine) {
      std::string hex, text;
      for (const char byte : record.bytes().substr(at, kInLine)) {
        hex += fmt::format(" {:02x}", static_cast<uint8_t>(byte));
        text += byte >= ' ' && byte <= '~' ? byte : '.';
      }
      out_.print(".  {:04x}: {:<{}}  {:<{}}\n", at, hex, kHexWidth, text, kInLine);
    }
    out_.write("\n");
  }

  void print_start(perfdata::Record record, const perfdata::SampleLayout& layout) {
    print_bytes(record);
    const perfdata::Origin origin = layout.origin(record);
    const bool has_origin =
        record.type() == PERF_RECORD_SAMPLE || (layout.attr().sample_id_all && record.type() < perfdata::kRecordAttr);
    if (has_origin && (layout.attr().sample_type & PERF_SAMPLE_CPU)) out_.print("{} ", origin.cpu);
    if (has_origin && (layout.attr().sample_type & PERF_SAMPLE_TIME)) out_.print("{} ", origin.time);
    out_.print("{} [{:#x}]: ", offset_of(record), record.size());
  }

  void print_other(perfdata::Record record, const perfdata::SampleLayout& layout) {
    print_start(record, layout);
    out_.write(describe_record(record));
    if (const auto read =
            record.type() == PERF_RECORD_READ ? perfdata::decode_read(record, layout.attr()) : std::nullopt)
      out_.print(": {} {} {}", read->pid, read->tid, read->value);
    out_.write("\n");
  }

  void print_registers(std::string_view kind, uint64_t abi, uint64_t mask, perfdata::Words values) {
    if (values.empty()) return;
    out_.print("... {} regs: mask {:#x} ABI {}-bit\n", kind, mask, abi == PERF_SAMPLE_REGS_ABI_32 ? "32" : "64");
    for (const auto& [name, value] : name_registers(mask, values, recording_.replay().setting().register_names))
      out_.print(".... {:<5} {:#018x}\n", name, value);
  }

  void print_branches(const perfdata::Sample& sample) {
    const size_t count = sample.branches.bytes.size() / sizeof(perf_branch_entry);
    out_.print("... branch stack: nr:{}\n", count);
    for (size_t index = 0; index < count; ++index) {
      const auto branch = load<perf_branch_entry>(sample.branches.bytes.data() + index * sizeof(perf_branch_entry));
      out_.print("..... {:2}: {:016x} -> {:016x} {} cycles {}{}{}{} 0 \n", index, branch.from, branch.to,
                 static_cast<unsigned>(branch.cycles), branch.mispred ? 'M' : ' ', branch.predicted ? 'P' : ' ',
                 branch.abort ? 'A' : ' ', branch.in_tx ? 'T' : ' ');
    }
  }

  void print_memory_fields(uint64_t type, const perfdata::Sample& sample, const perfdata::RareFields& rare) {
    if (type & PERF_SAMPLE_WEIGHT) out_.print("... weight: {}\n", sample.weight);
    if (type & PERF_SAMPLE_WEIGHT_STRUCT)
      out_.print("... weight: {},{:#x},{:#x}\n", sample.weight, rare.instruction_latency, rare.stage_cycles);
    if (type & PERF_SAMPLE_DATA_SRC) out_.print(" . data_src: {:#x}\n", sample.data_source);
    if (type & PERF_SAMPLE_PHYS_ADDR) out_.print(" .. phys_addr: {:#x}\n", sample.physical_address);
    if (type & PERF_SAMPLE_DATA_PAGE_SIZE)
      out_.print(" .. data page size: {}\n", describe_page_size(rare.data_page_size));
    if (type & PERF_SAMPLE_CODE_PAGE_SIZE)
      out_.print(" .. code page size: {}\n", describe_page_size(rare.code_page_size));
    if (type & PERF_SAMPLE_TRANSACTION) out_.print("... transaction: {:x}\n", sample.transaction);
  }

  void print_sample(perfdata::Record record, const perfdata::SampleLayout& layout, const perfdata::Sample& sample) {
    const perf_event_attr& attr = layout.attr();
    print_start(record, layout);
    out_.print("PERF_RECORD_SAMPLE(IP, {:#x}): {}/{}: {:#x} period: {} addr: {}\n", sample.misc, sample.pid, sample.tid,
               sample.ip, sample.period, sample.address ? fmt::format("{:#x}", sample.address) : "0");
    if (attr.sample_type & PERF_SAMPLE_CALLCHAIN) out_.print("... FP chain: nr:{}\n", sample.callchain.size());
    for (size_t index = 0; index < sample.callchain.size(); ++index)
      out_.print("..... {:2}: {:016x}\n", index, sample.callchain[index]);
    if (attr.sample_type & PERF_SAMPLE_BRANCH_STACK) print_branches(sample);
    const perfdata::RareFields rare = layout.rare_fields(sample);
    print_registers("user", sample.registers_abi, attr.sample_regs_user, sample.registers);
    print_registers("intr", rare.registers_abi, attr.sample_regs_intr, rare.registers);
    if (attr.sample_type & PERF_SAMPLE_STACK_USER) out_.print("... ustack: size {}\n", sample.stack.size());
    print_memory_fields(attr.sample_type, sample, rare);
    if (attr.sample_type & PERF_SAMPLE_READ) out_.write("... sample_read:\n");
    for (const auto& [id, value] : layout.counters(sample)) out_.print("..... id {:016x}, value {:016x}\n", id, value);
  }

  replay::Recording& recording_;
  const std::string file_;
  Output& out_;
  SampleCounts samples_;
  const char* last_record_ = nullptr;
  uint64_t last_time_ = 0;
};

}  // namespace

Result<SampleCounts> dump_records(replay::Recording& recording, std::string_view file, Output& out) {
  Dumper dumper(recording, file, out);
  SONDE_TRY(recording.play(dumper, /*show_progress=*/false));
  return dumper.samples();
}

Result<SampleCounts> dump_unsorted_records(replay::Recording& recording, std::string_view file, Output& out) {
  Dumper dumper(recording, file, out);
  perfdata::EventTable events;
  while (!out.failed()) {
    const perfdata::Chunk chunk = SONDE_TRY(recording.reader().next());
    if (chunk.records.empty()) break;
    events.update(recording.metadata().events);
    perfdata::for_each_record(chunk.records, [&](perfdata::Record record) { dumper.print(record, events); });
  }
  return dumper.samples();
}

}  // namespace sonde::script
