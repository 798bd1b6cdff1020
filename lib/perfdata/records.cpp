#include "sonde/perfdata/records.h"

#include <sys/mman.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <bit>
#include <tuple>

#include "record_fields.h"

namespace sonde::perfdata {
namespace {

// How the values of PERF_SAMPLE_READ are laid out, in words.
struct ReadShape {
  explicit ReadShape(uint64_t format)
      : grouped(format & PERF_FORMAT_GROUP),
        times(std::popcount(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING))),
        per_counter(1 + std::popcount(format & (PERF_FORMAT_ID | kFormatLost))) {}

  bool grouped;
  size_t times, per_counter;
};

std::string_view between(std::string_view before, std::string_view after) {
  return before.substr(0, before.size() - after.size());
}

}  // namespace

SampleLayout::SampleLayout(const perf_event_attr& attr) : attr_(attr) {
  // Each fixed field takes a word, in the order of these calls.
  uint16_t next = sizeof(perf_event_header);
  const auto place = [&](uint64_t field) -> uint16_t {
    if (!(attr.sample_type & field)) return 0;
    const uint16_t offset = next;
    next += kWord;
    return offset;
  };
  const uint16_t identifier = place(PERF_SAMPLE_IDENTIFIER);
  ip_ = place(PERF_SAMPLE_IP);
  tid_ = place(PERF_SAMPLE_TID);
  time_ = place(PERF_SAMPLE_TIME);
  address_ = place(PERF_SAMPLE_ADDR);
  id_ = place(PERF_SAMPLE_ID);
  place(PERF_SAMPLE_STREAM_ID);
  cpu_ = place(PERF_SAMPLE_CPU);
  period_ = place(PERF_SAMPLE_PERIOD);
  fixed_size_ = next;
  if (identifier) id_ = identifier;
  if (!attr.sample_id_all) return;

  // The trailer is laid out backwards, from the end of the record.
  next = kWord;
  const uint16_t last_identifier = place(PERF_SAMPLE_IDENTIFIER);
  cpu_from_end_ = place(PERF_SAMPLE_CPU);
  place(PERF_SAMPLE_STREAM_ID);
  id_from_end_ = place(PERF_SAMPLE_ID);
  time_from_end_ = place(PERF_SAMPLE_TIME);
  tid_from_end_ = place(PERF_SAMPLE_TID);
  trailer_size_ = next - kWord;
  if (last_identifier) id_from_end_ = last_identifier;
}

// Each field is set just once, since clearing the whole sample first would take as long as all the rest.
[[gnu::flatten]] bool SampleLayout::decode(Record record, Sample& sample) const {
  if (record.size() < fixed_size_) return false;
  const auto word = [&](uint16_t offset, uint64_t absent) {
    return offset ? load<uint64_t>(record.data + offset) : absent;
  };
  sample.misc = record.misc();
  sample.ip = word(ip_, 0);
  sample.time = word(time_, 0);
  sample.address = word(address_, 0);
  sample.id = word(id_, 0);
  sample.period = word(period_, attr_.sample_period ? attr_.sample_period : 1);
  std::tie(sample.pid, sample.tid) = task_of(record);
  sample.cpu = cpu_ ? load<int32_t>(record.data + cpu_) : -1;
  return decode_variable_fields(ByteReader(record.bytes().substr(fixed_size_)), sample);
}

bool SampleLayout::decode_variable_fields(ByteReader reader, Sample& sample) const {
  const uint64_t type = attr_.sample_type;
  std::string_view mark = reader.rest();
  if (type & PERF_SAMPLE_READ) {
    const ReadShape shape(attr_.read_format);
    const uint64_t counters = shape.grouped ? reader.u64() : 1;
    reader.skip(shape.times * kWord);
    reader.array(counters, shape.per_counter * kWord);
  }
  sample.read = {between(mark, reader.rest())};
  mark = reader.rest();
  sample.callchain = type & PERF_SAMPLE_CALLCHAIN ? Words{reader.array(reader.u64(), kWord)} : Words{};
  sample.callchain_field = between(mark, reader.rest());
  sample.raw = type & PERF_SAMPLE_RAW ? reader.bytes(reader.u32()) : std::string_view();
  sample.branches = {};
  if (type & PERF_SAMPLE_BRANCH_STACK) {
    const uint64_t count = reader.u64();
    if (attr_.branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX) reader.skip(kWord);
    sample.branches = {reader.array(count, kBranchSize)};
    if (attr_.branch_sample_type & kBranchCounters) reader.array(count, kWord);
  }
  mark = reader.rest();
  sample.registers_abi = type & PERF_SAMPLE_REGS_USER ? reader.u64() : uint64_t{PERF_SAMPLE_REGS_ABI_NONE};
  sample.registers = {};
  if (sample.registers_abi != PERF_SAMPLE_REGS_ABI_NONE)
    sample.registers = {reader.array(std::popcount<uint64_t>(attr_.sample_regs_user), kWord)};
  sample.stack = {};
  if (type & PERF_SAMPLE_STACK_USER) {
    const std::string_view window = reader.bytes(reader.u64());
    if (!window.empty()) sample.stack = window.substr(0, reader.u64());
  }
  sample.user_state_fields = between(mark, reader.rest());
  sample.late_fields = reader.rest();
  sample.weight = 0;
  sample.data_source = 0;
  sample.transaction = 0;
  sample.physical_address = 0;
  sample.cgroup = 0;
  if (type < PERF_SAMPLE_WEIGHT || reader.at_end()) return reader.ok();

  if (type & PERF_SAMPLE_WEIGHT_TYPE)
    sample.weight = reader.u64() & (type & PERF_SAMPLE_WEIGHT ? UINT64_MAX : UINT32_MAX);
  if (type & PERF_SAMPLE_DATA_SRC) sample.data_source = reader.u64();
  if (type & PERF_SAMPLE_TRANSACTION) sample.transaction = reader.u64();
  if ((type & PERF_SAMPLE_REGS_INTR) && reader.u64())
    reader.array(std::popcount<uint64_t>(attr_.sample_regs_intr), kWord);
  if (type & PERF_SAMPLE_PHYS_ADDR) sample.physical_address = reader.u64();
  if (type & PERF_SAMPLE_CGROUP) sample.cgroup = reader.u64();
  return reader.ok();
}

RareFields SampleLayout::rare_fields(const Sample& sample) const {
  constexpr unsigned kLatencyShift = 32, kStageShift = 48;
  ByteReader reader(sample.late_fields);
  const auto field = [&](uint64_t flags) { return attr_.sample_type & flags ? reader.u64() : 0; };
  RareFields rare;
  field(PERF_SAMPLE_WEIGHT);
  const uint64_t weights = field(PERF_SAMPLE_WEIGHT_STRUCT);
  rare.instruction_latency = weights >> kLatencyShift;
  rare.stage_cycles = weights >> kStageShift;
  field(PERF_SAMPLE_DATA_SRC);
  field(PERF_SAMPLE_TRANSACTION);
  rare.registers_abi = field(PERF_SAMPLE_REGS_INTR);
  if (rare.registers_abi) rare.registers = {reader.array(std::popcount<uint64_t>(attr_.sample_regs_intr), kWord)};
  field(PERF_SAMPLE_PHYS_ADDR);
  field(PERF_SAMPLE_CGROUP);
  rare.data_page_size = field(PERF_SAMPLE_DATA_PAGE_SIZE);
  rare.code_page_size = field(PERF_SAMPLE_CODE_PAGE_SIZE);
  return rare;
}

void SampleLayout::decode_trailer(Record record, Sample& sample) const {
  sample = {};
  sample.misc = record.misc();
  if (record.body().size() < trailer_size_) return;
  const char* end = record.data + record.size();
  sample.time = time_of(record);
  if (id_from_end_) sample.id = load<uint64_t>(end - id_from_end_);
  if (cpu_from_end_) sample.cpu = load<int32_t>(end - cpu_from_end_);
  if (tid_from_end_) {
    sample.pid = load<int32_t>(end - tid_from_end_);
    sample.tid = load<int32_t>(end - tid_from_end_ + sizeof sample.pid);
  }
}

size_t SampleLayout::offset_in(Record record, uint16_t in_sample, uint16_t from_end) {
  if (record.type() == PERF_RECORD_SAMPLE) return in_sample + kWord <= record.size() ? in_sample : 0;
  const bool present = from_end != 0 && sizeof(perf_event_header) + from_end <= record.size();
  return present ? record.size() - from_end : 0;
}

std::optional<uint64_t> SampleLayout::id_of(Record record) const {
  const size_t offset = offset_in(record, id_, id_from_end_);
  if (offset == 0) return std::nullopt;
  return load<uint64_t>(record.data + offset);
}

Origin SampleLayout::origin(Record record) const {
  Origin origin;
  origin.time = time_of(record);
  if (const size_t offset = offset_in(record, tid_, tid_from_end_)) {
    origin.pid = load<int32_t>(record.data + offset);
    origin.tid = load<int32_t>(record.data + offset + sizeof origin.pid);
  }
  if (const size_t offset = offset_in(record, cpu_, cpu_from_end_)) origin.cpu = load<uint32_t>(record.data + offset);
  if (const size_t offset = offset_in(record, id_, id_from_end_)) origin.id = load<uint64_t>(record.data + offset);
  return origin;
}

std::vector<CounterValue> SampleLayout::counters(const Sample& sample) const {
  if (sample.read.empty() || !(attr_.read_format & PERF_FORMAT_ID)) return {};
  const ReadShape shape(attr_.read_format);
  if (!shape.grouped) return {{sample.read[1 + shape.times], sample.read[0]}};
  std::vector<CounterValue> values;
  for (size_t word = 1 + shape.times; word < sample.read.size(); word += shape.per_counter)
    values.push_back({sample.read[word + 1], sample.read[word]});
  return values;
}

void EventTable::update(const std::vector<Event>& events) {
  while (layouts_.size() < events.size()) layouts_.emplace_back(events[layouts_.size()].attr);
  ids_taken_.resize(layouts_.size());
  for (uint32_t event = 0; event < events.size(); ++event) {
    const std::vector<uint64_t>& ids = events[event].ids;
    for (size_t index = ids_taken_[event]; index < ids.size(); ++index) event_by_id_[ids[index]] = event;
    ids_taken_[event] = ids.size();
  }
}

uint32_t EventTable::event_with_id(uint64_t id) const {
  const auto found = event_by_id_.find(id);
  return found == event_by_id_.end() ? kNoEvent : found->second;
}

uint32_t EventTable::search(Record record) const {
  if (layouts_.empty()) return kNoEvent;
  const std::optional<uint64_t> id = layouts_[0].id_of(record);
  if (!id || event_by_id_.empty()) return 0;
  const uint32_t event = event_with_id(*id);
  // Recorders give the records that they make up an id of 0.
  return event == kNoEvent && (*id == 0 || record.type() != PERF_RECORD_SAMPLE) ? 0 : event;
}

std::optional<MapRecord> decode_map(Record record) {
  ByteReader body(record.body());
  MapRecord map{body.read<int32_t>(), body.read<int32_t>(), body.u64(), body.u64(), body.u64()};
  const uint16_t mode = record.misc() & PERF_RECORD_MISC_CPUMODE_MASK;
  map.kernel = mode == PERF_RECORD_MISC_KERNEL || mode == PERF_RECORD_MISC_GUEST_KERNEL;
  map.executable = !(record.misc() & PERF_RECORD_MISC_MMAP_DATA);
  if (record.type() == PERF_RECORD_MMAP2) {
    if (record.misc() & PERF_RECORD_MISC_MMAP_BUILD_ID) {
      const uint8_t size = body.u8();
      body.skip(kBytesAfterBuildIdSize);
      map.build_id = body.bytes(kLongestBuildId).substr(0, size);
    } else {
      const uint32_t device_major = body.u32();
      const uint32_t device_minor = body.u32();
      map.device = makedev(device_major, device_minor);
      map.inode = body.u64();
      map.inode_generation = body.u64();
    }
    map.protection = body.u32();
    map.flags = body.u32();
    if (map.protection & PROT_EXEC) map.executable = true;
  }
  map.path = until_nul(body.rest());
  return body.ok() ? std::optional(map) : std::nullopt;
}

std::optional<CommRecord> decode_comm(Record record) {
  ByteReader body(record.body());
  const CommRecord comm{body.read<int32_t>(), body.read<int32_t>(), until_nul(body.rest())};
  return body.ok() ? std::optional(comm) : std::nullopt;
}

std::optional<TaskRecord> decode_task(Record record) {
  ByteReader body(record.body());
  const TaskRecord task{body.read<int32_t>(), body.read<int32_t>(), body.read<int32_t>(), body.read<int32_t>()};
  return body.ok() ? std::optional(task) : std::nullopt;
}

std::optional<KernelSymbolRecord> decode_kernel_symbol(Record record) {
  ByteReader body(record.body());
  KernelSymbolRecord symbol{body.u64(), body.u32()};
  body.skip(sizeof(uint16_t));  // what sort of code it is
  symbol.removed = body.u16() & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
  symbol.name = until_nul(body.rest());
  return body.ok() ? std::optional(symbol) : std::nullopt;
}

std::optional<CgroupRecord> decode_cgroup(Record record) {
  ByteReader body(record.body());
  const CgroupRecord cgroup{body.u64(), until_nul(body.rest())};
  return body.ok() ? std::optional(cgroup) : std::nullopt;
}

std::optional<NamespacesRecord> decode_namespaces(Record record) {
  ByteReader body(record.body());
  const NamespacesRecord spaces{body.read<int32_t>(), body.read<int32_t>(), {body.array(body.u64(), 2 * kWord)}};
  return body.ok() ? std::optional(spaces) : std::nullopt;
}

std::optional<ReadRecord> decode_read(Record record, const perf_event_attr& attr) {
  ByteReader body(record.body());
  ReadRecord read{body.read<int32_t>(), body.read<int32_t>()};
  if (const ReadShape shape(attr.read_format); shape.grouped) body.skip((1 + shape.times) * kWord);
  read.value = body.u64();
  return body.ok() ? std::optional(read) : std::nullopt;
}

uint64_t lost_count(Record record) {
  ByteReader body(record.body());
  if (record.type() == PERF_RECORD_LOST) body.skip(kWord);  // the event's id
  return body.u64();
}

std::optional<Loss> decode_loss(Record record) {
  if (record.type() != PERF_RECORD_LOST && record.type() != PERF_RECORD_LOST_SAMPLES) return std::nullopt;
  const auto kind = static_cast<LossKind>((record.misc() >> kLossKindShift) & kLossKindMask);
  if (kind == LossKind::kKernel) return Loss{kind, lost_count(record)};
  // For all of our own kinds the count is the second word: see append_loss().
  ByteReader body(record.body());
  body.skip(kWord);
  return Loss{kind, body.u64()};
}

void Shed::add(Record record) {
  const std::optional<Loss> loss = decode_loss(record);
  if (!loss) return;
  if (loss->kind == LossKind::kShedStackCopies) stack_copies += loss->count;
  if (loss->kind == LossKind::kShedSamples) samples += loss->count;
  if (loss->kind == LossKind::kShedTaskRecords) task_records += loss->count;
}

}  // namespace sonde::perfdata
