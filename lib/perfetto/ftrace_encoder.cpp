// A bundle holds a stretch of one CPU's events, and is one chunk: it names its own tasks and kernel functions. An event
// takes the first form that can hold it: CompactSched's columns, a message of its own type, or names and values.
#include "sonde/perfetto/ftrace_encoder.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <optional>

#include "sonde/timeline/fields.h"
#include "sonde/timeline/model.h"
#include "typed_events.h"

namespace sonde::perfetto {
namespace {

using timeline::Event;
using timeline::EventType;
using timeline::Fields;

struct WakingFields {
  const tracefs::Field *name, *tid, *priority, *target_cpu;
};

// How one type of event is encoded, worked out once.
struct EncodingPlan {
  std::optional<TypedEvent> typed;
  std::vector<const tracefs::Field*> sources;  // for a binary payload, beside typed->fields; null where it has none
  std::optional<WakingFields> waking;          // for a binary sched_waking that has them all

  explicit EncodingPlan(const EventType& type) : typed(find_typed_event(type.name)) {
    const tracefs::EventFormat* format = type.format;
    if (!typed || !format) return;
    for (const TypedEvent::Field& field : typed->fields) sources.push_back(format->field(field.name));
    if (type.name != "sched_waking") return;
    const WakingFields found{format->field("comm"), format->field("pid"), format->field("prio"),
                             format->field("target_cpu")};
    if (found.name && found.tid && found.priority && found.target_cpu) waking = found;
  }
};

bool may_be_left_out(const TypedEvent::Field& field) {
  return field.name == "success" || field.name == "errors" || field.name == "tgid" || field.name == "overrun" ||
         field.name == "work" || field.name.ends_with("time") || field.kind == TypedEvent::Field::Kind::kFunction;
}

// Text gives some numbers as names and leaves some fields out, and a typed message would then say 0.
bool text_fits(const TypedEvent& typed, const Fields& fields) {
  const auto is_given = [&](const TypedEvent::Field& field) {
    if (may_be_left_out(field)) return true;
    if (field.kind == TypedEvent::Field::Kind::kNumber) return fields.number(field.name).has_value();
    return fields.has(field.name);
  };
  return !fields.of_text().empty() && std::all_of(typed.fields.begin(), typed.fields.end(), is_given);
}

void add_generic_text(Builder<proto::GenericEvent>& generic, std::string_view name, std::string_view text) {
  Builder<proto::GenericField> field(generic, proto::GenericEvent::kField);
  add_text(field, proto::GenericField::kName, name);
  add_text(field, proto::GenericField::kText, text);
}

void add_generic_number(Builder<proto::GenericEvent>& generic, std::string_view name, uint64_t value, bool is_signed) {
  Builder<proto::GenericField> field(generic, proto::GenericEvent::kField);
  add_text(field, proto::GenericField::kName, name);
  field.add_uint64(is_signed ? proto::GenericField::kSigned : proto::GenericField::kUnsigned, value);
}

std::string elements_as_text(const tracefs::Field& field, std::string_view payload) {
  std::string list;
  for (size_t i = 0; i < field.element_count(payload); ++i)
    list += fmt::format("{}{:#x}", i ? "," : "", field.element(payload, i));
  return list;
}

void add_binary_fields(Builder<proto::GenericEvent>& generic, const Event& event) {
  for (const tracefs::Field& field : event.type->format->own_fields()) {
    if (field.is_number())
      add_generic_number(generic, field.name, field.number(event.payload), field.is_signed);
    else if (field.is_string)
      add_generic_text(generic, field.name, field.text(event.payload));
    else
      add_generic_text(generic, field.name, elements_as_text(field, event.payload));
  }
}

void add_text_fields(Builder<proto::GenericEvent>& generic, const Event& event, const Fields& fields) {
  for (const timeline::TextField& field : fields.of_text()) {
    if (field.number)
      add_generic_number(generic, field.name, *field.number, field.text.starts_with('-'));
    else
      add_generic_text(generic, field.name, field.text);
  }
  const bool fields_say_it_all = !fields.of_text().empty() && event.payload.starts_with(fields.of_text()[0].name);
  if (fields_say_it_all) return;
  std::string text;
  timeline::append_event_text(event, text);
  add_generic_text(generic, "text", text);
}

void add_generic(Builder<proto::FtraceEvent>& message, const Event& event, const Fields& fields) {
  Builder<proto::GenericEvent> generic(message, proto::FtraceEvent::kGeneric);
  add_text(generic, proto::GenericEvent::kName, event.type->name);
  // The fields of ftrace's own events are addresses that only their text explains.
  if (event.type->format && event.type->format->system != "ftrace")
    add_binary_fields(generic, event);
  else
    add_text_fields(generic, event, fields);
}

// Switches and wakings as a packed column for each of their fields. Each time is a difference from the one before.
class CompactColumns {
 public:
  size_t size() const { return size_; }

  void add_switch(uint64_t time, uint64_t state, const timeline::Switch& change) {
    put(Column::kSwitchTime, time - last_switch_);
    put(Column::kSwitchPrevState, state);
    put(Column::kSwitchNextPid, change.next_tid);
    put(Column::kSwitchNextPriority, change.next_priority);
    put(Column::kSwitchNextComm, names_.intern(change.next_name));
    last_switch_ = time;
  }

  void add_waking(const Event& event, const WakingFields& fields) {
    put(Column::kWakingTime, event.time - last_waking_);
    put(Column::kWakingComm, names_.intern(fields.name->text(event.payload)));
    put(Column::kWakingPid, fields.tid->number(event.payload));
    put(Column::kWakingPriority, fields.priority->number(event.payload));
    put(Column::kWakingTargetCpu, fields.target_cpu->number(event.payload));
    put(Column::kWakingCommonFlags, timeline::context_flags(event));
    last_waking_ = event.time;
  }

  void write(Builder<proto::FtraceEventBundle>& bundle) const {
    Builder<Column> compact(bundle, proto::FtraceEventBundle::kCompactSched);
    for (const std::string& name : names_.strings()) compact.add_string(Column::kInternTable, name);
    for (size_t number = 0; number < by_field_number_.size(); ++number)
      if (!by_field_number_[number].empty()) compact.add_bytes(static_cast<Column>(number), by_field_number_[number]);
  }

 private:
  using Column = proto::CompactSched;
  static constexpr auto kHighestFieldNumber = static_cast<size_t>(Column::kWakingCommonFlags);

  void put(Column column, int64_t value) {
    size_ += protozero::write_varint(std::back_inserter(by_field_number_[static_cast<size_t>(column)]), value);
  }

  std::array<std::string, kHighestFieldNumber + 1> by_field_number_;
  timeline::StringTable names_;
  size_t size_ = 0;
  uint64_t last_switch_ = 0;
  uint64_t last_waking_ = 0;
};

}  // namespace

struct FtraceEncoder::Shared {
  FtraceEncoding encoding;
  ChunkSink sink;
  absl::flat_hash_map<const EventType*, EncodingPlan> plans;
};

class FtraceEncoder::Bundle {
 public:
  Bundle(const FtraceEncoding& encoding, uint32_t cpu, bool follows_loss)
      : encoding_(encoding), cpu_(cpu), follows_loss_(follows_loss) {}

  size_t size() const { return events_.size() + compact_.size(); }

  void add_switch(const Event& event, const timeline::Switch& change) {
    const uint64_t state = encoding_.kernel_is_known ? change.raw_state : timeline::state_of(event, change).bits;
    if (may_be_compact(event, change.prev_tid) && running_name_ == change.prev_name &&
        running_priority_ == change.prev_priority)
      compact_.add_switch(event.time, state, change);
    else
      add_full_switch(event, state, change);
    running_ = change.next_tid;
    running_name_ = change.next_name;
    running_priority_ = change.next_priority;
  }

  void add_marker(const Event& event) {
    add_event(event, [&](Builder<proto::FtraceEvent>& message) {
      Builder<proto::PrintEvent> print(message, proto::FtraceEvent::kPrint);
      add_text(print, proto::PrintEvent::kText, std::string(timeline::marker_text(event)) + '\n');
    });
  }

  void add_other(const Event& event, const EncodingPlan& plan) {
    if (plan.waking && may_be_compact(event, event.tid)) {
      compact_.add_waking(event, *plan.waking);
      return;
    }
    const Fields fields(event);
    if (plan.typed && (event.type->format || text_fits(*plan.typed, fields)))
      add_typed(event, fields, *plan.typed, plan.sources);
    else if (encoding_.generic_events)
      add_event(event, [&](Builder<proto::FtraceEvent>& message) { add_generic(message, event, fields); });
  }

  std::string serialise() const {
    std::string body = events_;
    Builder<proto::FtraceEventBundle> bundle(body);
    bundle.add_uint32(proto::FtraceEventBundle::kCpu, cpu_);
    if (follows_loss_) bundle.add_bool(proto::FtraceEventBundle::kLostEvents, true);
    if (compact_.size() != 0) compact_.write(bundle);

    std::string chunk;
    Packet packet(chunk, kNoTime, sequence::kFtrace);
    add_symbols(packet.fields());
    packet.fields().add_message(proto::TracePacket::kFtraceEvents, body);
    packet.finish();
    return chunk;
  }

 private:
  // The compact form leaves out who was running, and is read before a full event of the same time.
  bool may_be_compact(const Event& event, int32_t running) const {
    return encoding_.compact_sched && running_ == running && event.time > last_full_switch_;
  }

  template <typename Fill>
  void add_event(const Event& event, const Fill& fill) {
    Builder<proto::FtraceEventBundle> bundle(events_);
    Builder<proto::FtraceEvent> message(bundle, proto::FtraceEventBundle::kEvent);
    message.add_uint64(proto::FtraceEvent::kTimestamp, event.time);
    message.add_uint32(proto::FtraceEvent::kPid, event.tid);
    if (event.type->name == "sched_waking" && (event.type->format || !event.flags.empty()))
      message.add_uint32(proto::FtraceEvent::kCommonFlags, timeline::context_flags(event));
    fill(message);
  }

  void add_full_switch(const Event& event, uint64_t state, const timeline::Switch& change) {
    add_event(event, [&](Builder<proto::FtraceEvent>& message) {
      using Field = proto::SchedSwitchEvent;
      Builder<Field> full(message, proto::FtraceEvent::kSchedSwitch);
      add_text(full, Field::kPrevComm, change.prev_name);
      full.add_int32(Field::kPrevPid, change.prev_tid);
      full.add_int32(Field::kPrevPriority, change.prev_priority);
      full.add_uint64(Field::kPrevState, state);
      add_text(full, Field::kNextComm, change.next_name);
      full.add_int32(Field::kNextPid, change.next_tid);
      full.add_int32(Field::kNextPriority, change.next_priority);
    });
    last_full_switch_ = event.time;
  }

  void add_typed(const Event& event, const Fields& fields, const TypedEvent& typed,
                 const std::vector<const tracefs::Field*>& sources) {
    add_event(event, [&](Builder<proto::FtraceEvent>& message) {
      protozero::pbf_writer body(message, typed.number);
      for (size_t i = 0; i < typed.fields.size(); ++i)
        add_typed_field(body, typed.fields[i], event, fields, event.type->format ? sources[i] : nullptr);
    });
  }

  void add_typed_field(protozero::pbf_writer& body, const TypedEvent::Field& field, const Event& event,
                       const Fields& fields, const tracefs::Field* source) {
    using Kind = TypedEvent::Field::Kind;
    if (!source && (event.type->format || !fields.has(field.name))) return;
    if (field.kind == Kind::kText) {
      const bool in_payload = source && !source->is_number();  // else the address of one of the kernel's strings
      add_text(body, field.number, in_payload ? source->text(event.payload) : fields.text(field.name));
    } else if (field.kind == Kind::kFunction && encoding_.symbolize) {
      body.add_uint64(field.number, symbols_.intern(fields.function(field.name)));
    } else if (source) {
      for (size_t i = 0; i < source->element_count(event.payload); ++i)
        body.add_uint64(field.number, source->element(event.payload, i));
    } else if (const auto number = fields.number(field.name)) {
      body.add_uint64(field.number, *number);
    }
  }

  void add_symbols(Builder<proto::TracePacket>& packet) const {
    constexpr size_t kFirstId = 1;  // 0 is the table's empty string
    if (symbols_.strings().size() == kFirstId) return;
    packet.add_uint32(proto::TracePacket::kSequenceFlags, proto::kStateCleared);
    Builder<proto::InternedData> interned(packet, proto::TracePacket::kInternedData);
    for (size_t id = kFirstId; id < symbols_.strings().size(); ++id)
      add_interned_string(interned, proto::InternedData::kKernelSymbols, id, symbols_.strings()[id]);
  }

  const FtraceEncoding& encoding_;
  uint32_t cpu_;
  bool follows_loss_;
  std::string events_;
  CompactColumns compact_;
  timeline::StringTable symbols_;
  std::optional<int32_t> running_;  // nothing before the bundle's first switch
  std::string running_name_;
  int32_t running_priority_ = 0;
  uint64_t last_full_switch_ = 0;
};

FtraceEncoder::FtraceEncoder(FtraceEncoding encoding, ChunkSink sink)
    : shared_(std::make_unique<Shared>(Shared{encoding, std::move(sink)})) {}
FtraceEncoder::~FtraceEncoder() = default;

void FtraceEncoder::add(const Event& event) {
  const bool is_loss = event.type->kind == EventType::Kind::kLoss;
  std::unique_ptr<Bundle>& bundle = bundles_[event.cpu];
  if (bundle && (is_loss || bundle->size() >= shared_->encoding.chunk_size)) {
    shared_->sink(bundle->serialise());
    bundle.reset();
  }
  if (!bundle) bundle = std::make_unique<Bundle>(shared_->encoding, event.cpu, is_loss);
  if (is_loss) return;
  if (const auto change = timeline::read_switch(event))
    bundle->add_switch(event, *change);
  else if (event.type->kind == EventType::Kind::kMarker)
    bundle->add_marker(event);
  else
    bundle->add_other(event, shared_->plans.try_emplace(event.type, *event.type).first->second);
}

void FtraceEncoder::flush() {
  std::vector<uint32_t> cpus;
  cpus.reserve(bundles_.size());
  for (const auto& [cpu, bundle] : bundles_) cpus.push_back(cpu);
  std::sort(cpus.begin(), cpus.end());
  for (const uint32_t cpu : cpus) shared_->sink(bundles_[cpu]->serialise());
  bundles_.clear();
}

}  // namespace sonde::perfetto
