// The writing half of records.h.
#include <sys/sysmacros.h>

#include <algorithm>
#include <cstring>

#include "record_fields.h"
#include "sonde/perfdata/records.h"

namespace sonde::perfdata {
namespace {

template <typename T>
void store_at(char* address, const T& value) {
  std::memcpy(address, &value, sizeof value);
}

// Returns where the record starts, for close_record().
size_t open_record(std::string& out, uint32_t type, uint16_t misc) {
  const size_t start = out.size();
  append_bytes(out, perf_event_header{type, misc, 0});
  return start;
}

void close_record(std::string& out, size_t start) {
  store_at(&out[start + offsetof(perf_event_header, size)], static_cast<uint16_t>(out.size() - start));
}

uint16_t with_stack_end(uint16_t misc, StackEnd end) {
  const unsigned other_bits = misc & ~((kStackEndCount - 1) << kStackEndShift);
  return other_bits | static_cast<unsigned>(end) << kStackEndShift;
}

void append_task_ids(std::string& out, int32_t pid, int32_t tid) {
  append_bytes(out, pid);
  append_bytes(out, tid);
}

void append_cpu_word(std::string& out, uint32_t cpu) {
  append_bytes(out, cpu);
  append_bytes(out, uint32_t{0});
}

// The size that leads the data counts its padding.
void append_raw_data(std::string& out, std::string_view raw) {
  const auto padded = static_cast<uint32_t>(align_up(sizeof(uint32_t) + raw.size(), kWord) - sizeof(uint32_t));
  append_bytes(out, padded);
  out.append(raw);
  out.append(padded - raw.size(), '\0');
}

// The size of the window, its bytes, and how many of them are valid. An empty window has only its size.
void append_stack_copy(std::string& out, std::string_view stack) {
  const uint64_t window = align_up(stack.size(), kWord);
  append_bytes(out, window);
  if (window == 0) return;
  out.append(stack);
  out.append(window - stack.size(), '\0');
  append_bytes(out, uint64_t{stack.size()});
}

void append_map_identity(std::string& body, const MapRecord& map) {
  if (map.build_id.empty()) {
    append_bytes(body, uint32_t{major(map.device)});
    append_bytes(body, uint32_t{minor(map.device)});
    append_bytes(body, map.inode);
    append_bytes(body, map.inode_generation);
    return;
  }
  const std::string_view id = map.build_id.substr(0, kLongestBuildId);
  append_bytes(body, static_cast<uint8_t>(id.size()));
  body.append(kBytesAfterBuildIdSize, '\0');
  body.append(id);
  body.append(kLongestBuildId - id.size(), '\0');
}

}  // namespace

std::string_view finished_round_record() {
  static constexpr perf_event_header kRecord{kRecordFinishedRound, 0, sizeof(perf_event_header)};
  return bytes_of(kRecord);
}

void SampleLayout::append_sample(std::string& out, const Sample& sample) const {
  const size_t start = open_record(out, PERF_RECORD_SAMPLE, sample.misc);
  const uint64_t type = attr_.sample_type;
  if (type & PERF_SAMPLE_IDENTIFIER) append_bytes(out, sample.id);
  if (type & PERF_SAMPLE_IP) append_bytes(out, sample.ip);
  if (type & PERF_SAMPLE_TID) append_task_ids(out, sample.pid, sample.tid);
  if (type & PERF_SAMPLE_TIME) append_bytes(out, sample.time);
  if (type & PERF_SAMPLE_ADDR) append_bytes(out, sample.address);
  if (type & PERF_SAMPLE_ID) append_bytes(out, sample.id);
  if (type & PERF_SAMPLE_STREAM_ID) append_bytes(out, sample.id);
  if (type & PERF_SAMPLE_CPU) append_cpu_word(out, sample.cpu);
  if (type & PERF_SAMPLE_PERIOD) append_bytes(out, sample.period);
  append_variable_fields(out, sample);
  close_record(out, start);
}

void SampleLayout::append_variable_fields(std::string& out, const Sample& sample) const {
  const uint64_t type = attr_.sample_type;
  if (type & PERF_SAMPLE_READ) out.append(sample.read.bytes);
  if (type & PERF_SAMPLE_CALLCHAIN) {
    append_bytes(out, uint64_t{sample.callchain.size()});
    out.append(sample.callchain.bytes);
  }
  if (type & PERF_SAMPLE_RAW) append_raw_data(out, sample.raw);
  if (type & PERF_SAMPLE_BRANCH_STACK) {
    const uint64_t count = sample.branches.bytes.size() / kBranchSize;
    append_bytes(out, count);
    if (attr_.branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX) out.append(kWord, '\0');
    out.append(sample.branches.bytes);
    if (attr_.branch_sample_type & kBranchCounters) out.append(count * kWord, '\0');
  }
  if (type & PERF_SAMPLE_REGS_USER) {
    append_bytes(out, sample.registers_abi);
    out.append(sample.registers.bytes);
  }
  if (type & PERF_SAMPLE_STACK_USER) append_stack_copy(out, sample.stack);
  if (type & PERF_SAMPLE_WEIGHT_TYPE) append_bytes(out, sample.weight);
  if (type & PERF_SAMPLE_DATA_SRC) append_bytes(out, sample.data_source);
  if (type & PERF_SAMPLE_TRANSACTION) append_bytes(out, sample.transaction);
  if (type & PERF_SAMPLE_REGS_INTR) append_bytes(out, uint64_t{PERF_SAMPLE_REGS_ABI_NONE});
  if (type & PERF_SAMPLE_PHYS_ADDR) append_bytes(out, sample.physical_address);
  if (type & PERF_SAMPLE_CGROUP) append_bytes(out, sample.cgroup);
  if (type & PERF_SAMPLE_DATA_PAGE_SIZE) out.append(kWord, '\0');
  if (type & PERF_SAMPLE_CODE_PAGE_SIZE) out.append(kWord, '\0');
}

void SampleLayout::append_record(std::string& out, uint32_t type, uint16_t misc, std::string_view body,
                                 const Origin& origin) const {
  const size_t start = open_record(out, type, misc);
  out.append(body);
  out.append(align_up(body.size(), kWord) - body.size(), '\0');
  const uint64_t trailer = attr_.sample_id_all ? attr_.sample_type : 0;
  if (trailer & PERF_SAMPLE_TID) append_task_ids(out, origin.pid, origin.tid);
  if (trailer & PERF_SAMPLE_TIME) append_bytes(out, origin.time);
  if (trailer & PERF_SAMPLE_ID) append_bytes(out, origin.id);
  if (trailer & PERF_SAMPLE_STREAM_ID) append_bytes(out, origin.id);
  if (trailer & PERF_SAMPLE_CPU) append_cpu_word(out, origin.cpu);
  if (trailer & PERF_SAMPLE_IDENTIFIER) append_bytes(out, origin.id);
  close_record(out, start);
}

void SampleLayout::set_time(char* record, uint64_t time) const {
  if (const size_t offset = offset_in({record}, time_, time_from_end_)) store_at(record + offset, time);
}

void SampleLayout::set_id(char* record, uint64_t id) const {
  if (const size_t offset = offset_in({record}, id_, id_from_end_)) store_at(record + offset, id);
}

void SampleLayout::set_period(char* sample, uint64_t period) const {
  if (const size_t offset = offset_in({sample}, period_, 0)) store_at(sample + offset, period);
}

void set_misc(char* record, uint16_t misc) { store_at(record + offsetof(perf_event_header, misc), misc); }

void set_stack_end(char* sample, StackEnd end) { set_misc(sample, with_stack_end(Record{sample}.misc(), end)); }

void append_with_stack_cut(std::string& out, Record record, const Sample& sample, size_t most_bytes) {
  const std::string_view state = sample.user_state_fields;
  const bool has_stack_field = !sample.registers.empty() && sample.registers.bytes.end() != state.end();
  if (!has_stack_field) {
    out.append(record.bytes());
    return;
  }
  const size_t start = out.size();
  out.append(std::string_view(record.bytes().begin(), sample.registers.bytes.end()));
  append_stack_copy(out, sample.stack.substr(0, most_bytes));
  out.append(std::string_view(state.end(), record.bytes().end()));
  close_record(out, start);
}

void append_with_chain(std::string& out, Record record, const Sample& sample, std::span<const uint64_t> chain,
                       StackEnd end, const std::optional<UserState>& state) {
  constexpr size_t kWordsAroundState = 3;  // the registers' ABI, and the stack's two sizes
  const std::string_view before_chain(record.body().begin(), sample.callchain_field.begin());
  const std::string_view before_state(sample.callchain_field.end(), sample.user_state_fields.begin());
  const std::string_view after_state(sample.user_state_fields.end(), record.body().end());
  const size_t state_bytes = state ? kWordsAroundState * kWord + state->registers.bytes.size() : 0;
  const size_t other_bytes =
      sizeof(perf_event_header) + before_chain.size() + kWord + before_state.size() + state_bytes + after_state.size();
  const size_t most_frames = (UINT16_MAX - other_bytes) / kWord;
  if (chain.size() > most_frames) {
    chain = chain.first(most_frames);
    end = StackEnd::kTooDeep;
  }
  const size_t start = open_record(out, PERF_RECORD_SAMPLE, with_stack_end(record.misc(), end));
  out.append(before_chain);
  append_bytes(out, uint64_t{chain.size()});
  out.append(Words::of(chain).bytes);
  out.append(before_state);
  if (state) {
    append_bytes(out, uint64_t{state->registers.empty() ? PERF_SAMPLE_REGS_ABI_NONE : PERF_SAMPLE_REGS_ABI_64});
    out.append(state->registers.bytes);
    append_stack_copy(out, state->stack.substr(0, (most_frames - chain.size()) * kWord));
  }
  out.append(after_state);
  close_record(out, start);
}

void append_without_user_state(std::string& out, Record record, const Sample& sample) {
  const size_t start = out.size();
  out.append(std::string_view(record.bytes().begin(), sample.user_state_fields.begin()));
  out.append(std::string_view(sample.user_state_fields.end(), record.bytes().end()));
  close_record(out, start);
}

void append_map(std::string& out, const SampleLayout& layout, const MapRecord& map, const Origin& origin) {
  uint16_t misc = map.kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
  if (!map.executable) misc |= PERF_RECORD_MISC_MMAP_DATA;
  std::string body;
  append_task_ids(body, map.pid, map.tid);
  append_bytes(body, map.start);
  append_bytes(body, map.length);
  append_bytes(body, map.file_offset);
  if (!map.kernel) {
    if (!map.build_id.empty()) misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
    append_map_identity(body, map);
    append_bytes(body, map.protection);
    append_bytes(body, map.flags);
  }
  body.append(map.path);
  body.push_back('\0');
  layout.append_record(out, map.kernel ? PERF_RECORD_MMAP : PERF_RECORD_MMAP2, misc, body, origin);
}

void append_comm(std::string& out, const SampleLayout& layout, const CommRecord& comm, const Origin& origin) {
  std::string body;
  append_task_ids(body, comm.pid, comm.tid);
  body.append(comm.name);
  body.push_back('\0');
  layout.append_record(out, PERF_RECORD_COMM, 0, body, origin);
}

void append_kernel_symbol(std::string& out, const SampleLayout& layout, const KernelSymbolRecord& symbol, uint16_t type,
                          const Origin& origin) {
  std::string body;
  append_bytes(body, symbol.start);
  append_bytes(body, symbol.length);
  append_bytes(body, type);
  append_bytes(body, static_cast<uint16_t>(symbol.removed ? PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER : 0));
  body.append(symbol.name);
  body.push_back('\0');
  layout.append_record(out, PERF_RECORD_KSYMBOL, 0, body, origin);
}

void append_cgroup(std::string& out, const SampleLayout& layout, const CgroupRecord& cgroup, const Origin& origin) {
  std::string body(bytes_of(cgroup.id));
  body.append(cgroup.path);
  body.push_back('\0');
  layout.append_record(out, PERF_RECORD_CGROUP, 0, body, origin);
}

void append_namespaces(std::string& out, const SampleLayout& layout, const NamespacesRecord& spaces,
                       const Origin& origin) {
  std::string body;
  append_task_ids(body, spaces.pid, spaces.tid);
  append_bytes(body, uint64_t{spaces.links.size() / 2});
  body.append(spaces.links.bytes);
  layout.append_record(out, PERF_RECORD_NAMESPACES, 0, body, origin);
}

void append_loss(std::string& out, const SampleLayout& layout, LossKind kind, uint64_t count, const Origin& origin) {
  const auto misc = static_cast<uint16_t>(static_cast<unsigned>(kind) << kLossKindShift);
  if (kind == LossKind::kShedStackCopies || kind == LossKind::kNotSamples || kind == LossKind::kSkipped) {
    // These add no lost record, so perf is told of 0 lost samples. It passes over the word after that.
    const uint64_t body[] = {0, count};
    layout.append_record(out, PERF_RECORD_LOST_SAMPLES, misc, bytes_of(body), origin);
    return;
  }
  const uint64_t body[] = {origin.id, count};
  layout.append_record(out, PERF_RECORD_LOST, misc, bytes_of(body), origin);
}

}  // namespace sonde::perfdata
