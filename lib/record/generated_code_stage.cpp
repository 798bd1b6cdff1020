#include "sonde/record/generated_code_stage.h"

#include <iterator>

namespace sonde::record {

GeneratedCodeStage::GeneratedCodeStage(capture::RecordSink& next, const std::vector<perfdata::Event>& events, List list)
    : Stage(next), events_(events), first_id_(events.front().ids.front()), list_(std::move(list)) {}

Status GeneratedCodeStage::write(std::string_view records) {
  SONDE_TRY(announce_if_needed(records));
  return next_.write(records);
}

Status GeneratedCodeStage::adopt(const perfdata::Chunk& chunk) {
  SONDE_TRY(announce_if_needed(chunk.records));
  return next_.adopt(chunk);
}

Status GeneratedCodeStage::announce_if_needed(std::string_view records) {
  if (has_listed_) return {};
  bool is_needed = false;
  perfdata::for_each_record(records, [&](perfdata::Record record) {
    if (record.type() != PERF_RECORD_SAMPLE)
      note_announced(record);
    else if (!is_needed)
      is_needed = has_unannounced_code(record);
  });
  if (!is_needed) return {};
  has_listed_ = true;
  const Result<std::vector<bpf::GeneratedCode>> listed = list_();
  if (!listed) return {};  // the recording is still worth having, and its reader says what has no name
  std::string announcements;
  for (const bpf::GeneratedCode& code : *listed) {
    if (sizes_.contains(code.start)) continue;
    const uint16_t type = code.is_bpf ? PERF_RECORD_KSYMBOL_TYPE_BPF : PERF_RECORD_KSYMBOL_TYPE_OOL;
    perfdata::append_kernel_symbol(announcements, events_.layout(0),
                                   {.start = code.start, .length = code.size, .name = code.name}, type,
                                   {.id = first_id_});
  }
  return announcements.empty() ? Status() : next_.write(announcements);
}

void GeneratedCodeStage::note_announced(perfdata::Record record) {
  if (record.type() == PERF_RECORD_KSYMBOL) {
    const std::optional<perfdata::KernelSymbolRecord> symbol = perfdata::decode_kernel_symbol(record);
    if (symbol && !symbol->removed) sizes_[symbol->start] = symbol->length;
    return;
  }
  if (record.type() != PERF_RECORD_MMAP && record.type() != PERF_RECORD_MMAP2) return;
  const std::optional<perfdata::MapRecord> map = perfdata::decode_map(record);
  if (!map || !map->kernel) return;
  if (map->path.starts_with("[kernel.kallsyms]")) {
    text_start_ = map->start;
    text_size_ = map->length;
  } else {
    sizes_[map->start] = map->length;
  }
}

bool GeneratedCodeStage::is_announced(uint64_t address) const {
  if (address - text_start_ < text_size_) return true;
  const auto after = sizes_.upper_bound(address);
  return after != sizes_.begin() && address - std::prev(after)->first < std::prev(after)->second;
}

bool GeneratedCodeStage::has_unannounced_code(perfdata::Record record) const {
  if (text_size_ == 0 || (record.misc() & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_KERNEL) return false;
  const uint32_t event = events_.event_of(record);
  perfdata::Sample sample;
  if (event == perfdata::EventTable::kNoEvent || !events_.layout(event).decode(record, sample)) return false;
  if (sample.ip != 0 && !is_announced(sample.ip)) return true;
  // The kernel's frames come first, after their mark.
  if (sample.callchain.empty() || sample.callchain[0] != PERF_CONTEXT_KERNEL) return false;
  for (size_t index = 1; index < sample.callchain.size() && sample.callchain[index] < PERF_CONTEXT_MAX; ++index)
    if (!is_announced(sample.callchain[index])) return true;
  return false;
}

}  // namespace sonde::record
