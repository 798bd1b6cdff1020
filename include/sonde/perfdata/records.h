// The layout of records, for reading them in place and for writing them. They are in this machine's byte order, but not
// always aligned.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sonde/base/bytes.h"
#include "sonde/perfdata/metadata.h"

namespace sonde::perfdata {

// A record whose `size()` bytes are known to be there.
struct Record {
  const char* data;

  uint32_t type() const { return load<uint32_t>(data); }
  uint16_t misc() const { return load<uint16_t>(data + offsetof(perf_event_header, misc)); }
  uint16_t size() const { return load<uint16_t>(data + offsetof(perf_event_header, size)); }
  std::string_view bytes() const { return {data, size()}; }
  std::string_view body() const { return bytes().substr(sizeof(perf_event_header)); }
};

// Ends a pass over the rings.
std::string_view finished_round_record();

// Whole records, end to end. `owner` keeps them in memory; it is null for records in a mapped file.
struct Chunk {
  static Chunk copy_of(std::string_view records) {
    const auto copy = std::make_shared<const std::string>(records);
    return {*copy, copy};
  }

  std::string_view records;
  std::shared_ptr<const void> owner;
};

template <typename Visit>
void for_each_record(std::string_view records, const Visit& visit) {
  for (Record record{records.data()}; record.data < records.data() + records.size(); record.data += record.size())
    visit(record);
}

// A run of 64-bit values.
struct Words {
  std::string_view bytes;

  static Words of(std::span<const uint64_t> values) {
    return {{reinterpret_cast<const char*>(values.data()), values.size_bytes()}};
  }
  size_t size() const { return bytes.size() / 8; }
  bool empty() const { return bytes.empty(); }
  uint64_t operator[](size_t index) const { return load<uint64_t>(bytes.data() + index * 8); }
  // The index of the first that has this value, or size().
  size_t find(uint64_t value) const {
    size_t index = 0;
    while (index < size() && (*this)[index] != value) ++index;
    return index;
  }
  Words first(size_t count) const { return {bytes.substr(0, count * 8)}; }
  // Empty past the end.
  Words from(size_t index) const { return {bytes.substr(std::min(index, size()) * 8)}; }
  void append_to(std::vector<uint64_t>& words) const {
    const size_t start = words.size();
    words.resize(start + size());
    bytes.copy(reinterpret_cast<char*>(words.data() + start), size() * 8);
  }
};

// Fields that the event does not record keep these values; `period` is then the event's fixed period.
struct Sample {
  uint16_t misc = 0;
  int32_t pid = -1, tid = -1, cpu = -1;
  uint64_t ip = 0, time = 0, address = 0, id = 0, period = 1;
  Words read;
  Words callchain;
  std::string_view raw;
  Words branches;  // from, to and flags of each
  uint64_t registers_abi = PERF_SAMPLE_REGS_ABI_NONE;
  Words registers;         // user registers, one per bit of attr.sample_regs_user
  std::string_view stack;  // the part of the user stack's copy that is valid
  uint64_t weight = 0, data_source = 0, transaction = 0, physical_address = 0, cgroup = 0;
  std::string_view late_fields;  // from the weight on: see SampleLayout::rare_fields()

  // For rewriting: the encoded call chain, and the encoded registers and stack. Empty but in place where absent.
  std::string_view callchain_field, user_state_fields;

  Words user_frames() const { return callchain.from(callchain.find(PERF_CONTEXT_USER) + 1); }
  uint16_t cpu_mode() const { return misc & PERF_RECORD_MISC_CPUMODE_MASK; }
};

// What few views show, and so is not decoded for each sample.
struct RareFields {
  uint16_t instruction_latency = 0, stage_cycles = 0;  // the rest of PERF_SAMPLE_WEIGHT_STRUCT
  uint64_t registers_abi = PERF_SAMPLE_REGS_ABI_NONE;
  Words registers;  // at the interrupt, one per bit of attr.sample_regs_intr
  uint64_t data_page_size = 0, code_page_size = 0;
};

struct CounterValue {
  uint64_t id, value;
};

// Who made a record, when and where. What the event does not record is 0.
struct Origin {
  int32_t pid = 0;
  int32_t tid = 0;
  uint64_t time = 0;
  uint32_t cpu = 0;
  uint64_t id = 0;
};

// Where one event's fields are.
class SampleLayout {
 public:
  explicit SampleLayout(const perf_event_attr& attr);

  // False where the record is shorter than its fields claim.
  bool decode(Record record, Sample& sample) const;
  // The pid, tid, time, id and cpu that end every other record, where the event has sample_id_all.
  void decode_trailer(Record record, Sample& sample) const;
  size_t trailer_size() const { return trailer_size_; }
  RareFields rare_fields(const Sample& sample) const;
  // The counters in `sample.read`. Empty where they have no ids.
  std::vector<CounterValue> counters(const Sample& sample) const;

  // 0 where the record has none.
  uint64_t time_of(Record record) const {
    if (record.type() == PERF_RECORD_SAMPLE)
      return time_ && time_ + 8 <= record.size() ? load<uint64_t>(record.data + time_) : 0;
    const bool present = time_from_end_ && sizeof(perf_event_header) + time_from_end_ <= record.size();
    return present ? load<uint64_t>(record.data + record.size() - time_from_end_) : 0;
  }
  // A sample's pid and tid; -1 where it has none.
  std::pair<int32_t, int32_t> task_of(Record sample) const {
    if (!tid_ || tid_ + 8 > sample.size()) return {-1, -1};
    return {load<int32_t>(sample.data + tid_), load<int32_t>(sample.data + tid_ + sizeof(int32_t))};
  }
  std::optional<uint64_t> id_of(Record record) const;
  bool every_record_has_time() const { return time_from_end_ != 0; }
  const perf_event_attr& attr() const { return attr_; }
  // Of a sample, or of any other record of the kernel's.
  Origin origin(Record record) const;

  // The inverse of decode(), for a sample that fits in a record. Fields that Sample does not hold are written empty.
  void append_sample(std::string& out, const Sample& sample) const;
  // Any other record: `body`, padded to whole words, and the trailer.
  void append_record(std::string& out, uint32_t type, uint16_t misc, std::string_view body, const Origin& origin) const;
  // These change a record in place. They do nothing where it has no such field.
  void set_time(char* record, uint64_t time) const;
  void set_id(char* record, uint64_t id) const;
  void set_period(char* sample, uint64_t period) const;

 private:
  bool decode_variable_fields(ByteReader reader, Sample& sample) const;
  void append_variable_fields(std::string& out, const Sample& sample) const;
  // Of the word that lies `in_sample` into a sample, and `from_end` before the end of another record. 0 where absent.
  static size_t offset_in(Record record, uint16_t in_sample, uint16_t from_end);

  perf_event_attr attr_;
  // Offsets from the start of a sample; 0 where absent.
  uint16_t ip_ = 0, tid_ = 0, time_ = 0, address_ = 0, id_ = 0, cpu_ = 0, period_ = 0, fixed_size_ = 0;
  // Offsets back from the end of another record; 0 where absent.
  uint16_t tid_from_end_ = 0, time_from_end_ = 0, id_from_end_ = 0, cpu_from_end_ = 0, trailer_size_ = 0;
};

void set_misc(char* record, uint16_t misc);
void set_stack_end(char* sample, StackEnd end);
// Copies a sample, decoded as `sample`, with no more than `most_bytes` of the valid part of its stack copy.
void append_with_stack_cut(std::string& out, Record record, const Sample& sample, size_t most_bytes);
// The fields of PERF_SAMPLE_REGS_USER and PERF_SAMPLE_STACK_USER, for a 64-bit thread. Both may be empty.
struct UserState {
  Words registers;
  std::string_view stack;
};
// Copies a sample with `chain` as its call chain, `end` in its misc field, and `state` or else no fields for registers
// and stack. What does not fit in a record is cut: first the stack, then the chain, which then ends with kTooDeep.
void append_with_chain(std::string& out, Record record, const Sample& sample, std::span<const uint64_t> chain,
                       StackEnd end, const std::optional<UserState>& state = std::nullopt);
// Copies a sample with no fields for registers and stack.
void append_without_user_state(std::string& out, Record record, const Sample& sample);
inline StackEnd stack_end_in(uint16_t misc) {
  return static_cast<StackEnd>(misc >> kStackEndShift & (kStackEndCount - 1));
}

// Finds each record's event.
class EventTable {
 public:
  static constexpr uint32_t kNoEvent = UINT32_MAX;

  EventTable() = default;
  explicit EventTable(const std::vector<Event>& events) { update(events); }
  // Takes in the events and ids that have been appended since the last call.
  void update(const std::vector<Event>& events);

  size_t size() const { return layouts_.size(); }
  const SampleLayout& layout(uint32_t event) const { return layouts_[event]; }
  uint32_t event_with_id(uint64_t id) const;
  // kNoEvent for a sample with an unknown id, and where there are no events.
  uint32_t event_of(Record record) const { return layouts_.size() == 1 ? 0 : search(record); }

 private:
  uint32_t search(Record record) const;

  std::vector<SampleLayout> layouts_;
  std::vector<size_t> ids_taken_;
  absl::flat_hash_map<uint64_t, uint32_t> event_by_id_;
};

// MMAP or MMAP2.
struct MapRecord {
  int32_t pid = 0, tid = 0;
  uint64_t start = 0, length = 0, file_offset = 0;
  // The kernel gives either these three or the build id. 0 where unknown.
  uint64_t inode = 0;
  uint64_t device = 0;  // as in stat's st_dev
  uint64_t inode_generation = 0;
  std::string_view build_id;
  std::string_view path;
  bool executable = true;
  bool kernel = false;
  uint32_t protection = 0;  // mmap's PROT_ bits; only MMAP2 has these two
  uint32_t flags = 0;       // mmap's MAP_ bits
};
std::optional<MapRecord> decode_map(Record record);
// An MMAP for the kernel's own maps, as perf has it, and an MMAP2 for the rest.
void append_map(std::string& out, const SampleLayout& layout, const MapRecord& map, const Origin& origin);

struct CommRecord {
  int32_t pid, tid;
  std::string_view name;
};
std::optional<CommRecord> decode_comm(Record record);
void append_comm(std::string& out, const SampleLayout& layout, const CommRecord& comm, const Origin& origin);

// FORK or EXIT.
struct TaskRecord {
  int32_t pid, parent_pid, tid, parent_tid;
};
std::optional<TaskRecord> decode_task(Record record);

// KSYMBOL: code, such as a BPF program, that the kernel has added or removed.
struct KernelSymbolRecord {
  uint64_t start = 0;
  uint32_t length = 0;
  bool removed = false;
  std::string_view name;
};
std::optional<KernelSymbolRecord> decode_kernel_symbol(Record record);
// `type` is one of PERF_RECORD_KSYMBOL_TYPE_*.
void append_kernel_symbol(std::string& out, const SampleLayout& layout, const KernelSymbolRecord& symbol, uint16_t type,
                          const Origin& origin);

// CGROUP: the path that goes with the id in samples.
struct CgroupRecord {
  uint64_t id;
  std::string_view path;
};
std::optional<CgroupRecord> decode_cgroup(Record record);
void append_cgroup(std::string& out, const SampleLayout& layout, const CgroupRecord& cgroup, const Origin& origin);

// NAMESPACES. The kernel numbers them as here.
constexpr std::string_view kNamespaceNames[] = {"net", "uts", "ipc", "pid", "user", "mnt", "cgroup"};
struct NamespacesRecord {
  int32_t pid, tid;
  Words links;  // the device and the inode of each
};
std::optional<NamespacesRecord> decode_namespaces(Record record);
void append_namespaces(std::string& out, const SampleLayout& layout, const NamespacesRecord& spaces,
                       const Origin& origin);

// READ: what a thread has counted, as it exits.
struct ReadRecord {
  int32_t pid, tid;
  uint64_t value;  // of a group, its leader's
};
std::optional<ReadRecord> decode_read(Record record, const perf_event_attr& attr);

// How many records or samples a LOST or LOST_SAMPLES record stands for. Shed samples and task records are among them.
uint64_t lost_count(Record record);

// sonde keeps this in bits 8 to 10 of a loss's `misc`, which the kernel leaves clear and perf ignores.
enum class LossKind : uint8_t {
  kKernel = 0,           // a ring was full, or the like: records of any sort
  kShedStackCopies = 1,  // the samples are there, but their stacks may be cut short
  kShedSamples = 2,
  kShedTaskRecords = 3,  // maps, names, forks, exits and switches
  // How many more of kKernel's were not samples. Only with this, which may say 0, are the others known to be samples.
  kNotSamples = 4,
  kSkipped = 5,  // samples that the kernel counted as lost though every ring had room
};
void append_loss(std::string& out, const SampleLayout& layout, LossKind kind, uint64_t count, const Origin& origin);

struct Loss {
  LossKind kind;
  uint64_t count;
};
// None for any record but PERF_RECORD_LOST and PERF_RECORD_LOST_SAMPLES.
std::optional<Loss> decode_loss(Record record);

// What a recorder that had fallen behind chose to drop.
struct Shed {
  uint64_t stack_copies = 0;
  uint64_t samples = 0;
  uint64_t task_records = 0;

  // Takes any record, and counts it if it tells of shedding.
  void add(Record record);
  bool any() const { return stack_copies > 0 || samples > 0 || task_records > 0; }
  bool operator==(const Shed&) const = default;
};

}  // namespace sonde::perfdata
