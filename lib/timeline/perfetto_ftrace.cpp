#include "sonde/timeline/perfetto_ftrace.h"

#include <algorithm>

#include "sonde/timeline/fields.h"
#include "sonde/timeline/model.h"
#include "typed_events.h"

namespace sonde::timeline {
namespace {

namespace bundle_field {
constexpr uint32_t kCpu = 1, kEvent = 2, kLostEvents = 3, kCompactSched = 4;
}
namespace event_field {
constexpr uint32_t kTimestamp = 1, kPid = 2, kPrint = 3, kSchedSwitch = 4, kCommonFlags = 5, kGeneric = 327;
}
constexpr uint32_t kInternTable = 5, kInternedKernelSymbols = 26;

// CompactSched keeps each field of its two events as a packed column.
enum CompactColumn : uint32_t {
  kSwitchTime = 1,
  kSwitchState = 2,
  kSwitchTid = 3,
  kSwitchPriority = 4,
  kSwitchName = 6,
  kWakingTime = 7,
  kWakingTid = 8,
  kWakingCpu = 9,
  kWakingPriority = 10,
  kWakingName = 11,
  kWakingFlags = 12,
  kColumnEnd,
};

// How one type of event is encoded, worked out once.
struct EncodingPlan {
  std::optional<TypedEvent> typed;
  std::vector<const tracefs::Field*> sources;  // for a binary payload, beside typed->fields; null where it has none
  bool is_waking = false;

  explicit EncodingPlan(const EventType& type) : typed(find_typed_event(type.name)) {
    if (!typed || !type.format) return;
    for (const TypedEvent::Field& field : typed->fields) sources.push_back(type.format->field(field.name));
    is_waking = type.name == "sched_waking" && sources[0] && sources[1] && sources[2] && sources[4];
  }
};

// Text gives some numbers as names and leaves some fields out, and a typed message would then say 0.
bool fits(const TypedEvent& typed, const Fields& fields) {
  size_t missing = 0;
  for (const TypedEvent::Field& field : typed.fields) {
    const bool optional = field.name == "success" || field.name == "errors" || field.name == "tgid" ||
                          field.name == "overrun" || field.name.ends_with("time") ||
                          field.kind == TypedEvent::Field::Kind::kFunction || field.name == "work";
    missing += !optional && !(field.kind == TypedEvent::Field::Kind::kNumber ? fields.number(field.name).has_value()
                                                                             : fields.has(field.name));
  }
  return missing == 0 && !fields.of_text().empty();
}

void add_generic_text(Proto& generic, std::string_view name, std::string_view text) {
  Proto field(generic, 2);
  add_text(field, 1, name);
  add_text(field, 3, text);
}

void add_generic_number(Proto& generic, std::string_view name, uint64_t value, bool is_signed) {
  Proto field(generic, 2);
  add_text(field, 1, name);
  field.add_uint64(is_signed ? 4 : 5, value);
}

void add_generic(Proto& message, const Event& event) {
  Proto generic(message, event_field::kGeneric);
  add_text(generic, 1, event.type->name);
  // The fields of ftrace's own events are addresses that only their text explains.
  const tracefs::EventFormat* format = event.type->format;
  if (format && format->system != "ftrace") {
    for (const tracefs::Field& field : format->own_fields()) {
      std::string list;
      for (size_t i = 0; !field.is_number() && !field.is_string && i < field.element_count(event.payload); ++i)
        list += fmt::format("{}{:#x}", i ? "," : "", field.element(event.payload, i));
      field.is_number() ? add_generic_number(generic, field.name, field.number(event.payload), field.is_signed)
                        : add_generic_text(generic, field.name, field.is_string ? field.text(event.payload) : list);
    }
    return;
  }
  const Fields fields(event);
  for (const TextField& field : fields.of_text())
    field.number ? add_generic_number(generic, field.name, *field.number, field.text.starts_with('-'))
                 : add_generic_text(generic, field.name, field.text);
  if (!fields.of_text().empty() && event.payload.starts_with(fields.of_text()[0].name)) return;
  std::string text;
  append_event_text(event, text);
  add_generic_text(generic, "text", text);
}

}  // namespace

struct FtraceEncoder::Shared {
  FtraceEncoding encoding;
  ChunkSink sink;
  absl::flat_hash_map<const EventType*, EncodingPlan> plans;
};

class FtraceEncoder::Bundle {
 public:
  Bundle(const Shared& shared, uint32_t cpu, bool follows_loss)
      : shared_(shared), cpu_(cpu), follows_loss_(follows_loss) {}

  size_t size() const { return events_.size() + compact_size_; }

  void add_switch(const Event& event, const Switch& change) {
    const uint64_t state = shared_.encoding.kernel_is_known ? change.raw_state : state_of(event, change).bits;
    // The compact form leaves out who was running, and is read before a full event of the same time.
    if (shared_.encoding.compact_sched && running_ == change.prev_tid && running_name_ == change.prev_name &&
        running_priority_ == change.prev_priority && event.time > last_full_switch_) {
      put(kSwitchTime, event.time - std::exchange(last_switch_, event.time));
      put(kSwitchState, state);
      put(kSwitchTid, change.next_tid);
      put(kSwitchPriority, change.next_priority);
      put(kSwitchName, names_.intern(change.next_name));
    } else {
      Proto events(events_), message = begin_event(events, event), full(message, event_field::kSchedSwitch);
      add_text(full, 1, change.prev_name);
      full.add_int32(2, change.prev_tid);
      full.add_int32(3, change.prev_priority);
      full.add_uint64(4, state);
      add_text(full, 5, change.next_name);
      full.add_int32(6, change.next_tid);
      full.add_int32(7, change.next_priority);
      last_full_switch_ = event.time;
    }
    running_ = change.next_tid;
    running_name_ = change.next_name;
    running_priority_ = change.next_priority;
  }

  void add_marker(const Event& event) {
    Proto events(events_), message = begin_event(events, event), print(message, event_field::kPrint);
    add_text(print, 2, std::string(marker_text(event)) + '\n');
  }

  void add_other(const Event& event, const EncodingPlan& plan) {
    if (plan.is_waking && shared_.encoding.compact_sched && running_ == event.tid && event.time > last_full_switch_) {
      put(kWakingTime, event.time - std::exchange(last_waking_, event.time));
      put(kWakingName, names_.intern(plan.sources[0]->text(event.payload)));
      put(kWakingTid, plan.sources[1]->number(event.payload));
      put(kWakingPriority, plan.sources[2]->number(event.payload));
      put(kWakingCpu, plan.sources[4]->number(event.payload));
      return put(kWakingFlags, static_cast<uint8_t>(event.payload[2]));
    }
    const Fields fields(event);
    const bool typed = plan.typed && (event.type->format || fits(*plan.typed, fields));
    if (!typed && !shared_.encoding.generic_events) return;
    Proto events(events_), message = begin_event(events, event);
    if (!typed) return add_generic(message, event);
    Proto body(message, plan.typed->number);
    for (size_t i = 0; i < plan.typed->fields.size(); ++i)
      add_field(body, plan.typed->fields[i], event, fields, event.type->format ? plan.sources[i] : nullptr);
  }

  std::string serialise() const {
    std::string chunk;
    Packet packet(chunk, 0, sequence::kFtrace);
    if (symbols_.strings().size() > 1) {
      packet.fields().add_uint32(packet::kSequenceFlags, packet::kStateCleared);
      Proto interned = packet.message(packet::kInternedData);
      for (size_t id = 1; id < symbols_.strings().size(); ++id) {
        Proto symbol(interned, kInternedKernelSymbols);
        symbol.add_uint64(1, id);
        symbol.add_string(2, symbols_.strings()[id]);
      }
    }
    std::string body = events_;
    {
      Proto bundle(body);
      bundle.add_uint32(bundle_field::kCpu, cpu_);
      if (follows_loss_) bundle.add_bool(bundle_field::kLostEvents, true);
      if (compact_size_ != 0) add_compact(Proto(bundle, bundle_field::kCompactSched));
    }
    packet.fields().add_message(packet::kFtraceEvents, body);
    packet.finish();
    return chunk;
  }

 private:
  static Proto begin_event(Proto& events, const Event& event) {
    Proto message(events, bundle_field::kEvent);
    message.add_uint64(event_field::kTimestamp, event.time);
    message.add_uint32(event_field::kPid, event.tid);
    if (event.type->format && event.type->name == "sched_waking")
      message.add_uint32(event_field::kCommonFlags, static_cast<uint8_t>(event.payload[2]));
    return message;
  }

  void put(CompactColumn column, int64_t value) {
    compact_size_ += protozero::write_varint(std::back_inserter(columns_[column]), value);
  }

  void add_compact(Proto compact) const {
    for (const std::string& name : names_.strings()) compact.add_string(kInternTable, name);
    for (uint32_t column = 1; column < kColumnEnd; ++column)
      if (!columns_[column].empty()) compact.add_bytes(column, columns_[column]);
  }

  void add_field(Proto& body, const TypedEvent::Field& field, const Event& event, const Fields& fields,
                 const tracefs::Field* source) {
    using Kind = TypedEvent::Field::Kind;
    if (!source && (event.type->format || !fields.has(field.name))) return;
    if (field.kind == Kind::kText) {
      add_text(body, field.number,
               source && !source->is_number() ? source->text(event.payload) : fields.text(field.name));
    } else if (field.kind == Kind::kFunction && shared_.encoding.symbolize) {
      body.add_uint64(field.number, symbols_.intern(fields.function(field.name)));
    } else if (source) {
      for (size_t i = 0; i < source->element_count(event.payload); ++i)
        body.add_uint64(field.number, source->element(event.payload, i));
    } else if (const auto number = fields.number(field.name)) {
      body.add_uint64(field.number, *number);
    }
  }

  const Shared& shared_;
  uint32_t cpu_;
  bool follows_loss_;
  std::string events_;
  std::array<std::string, kColumnEnd> columns_;
  size_t compact_size_ = 0;
  StringTable names_, symbols_;
  std::optional<int32_t> running_;
  std::string running_name_;
  int32_t running_priority_ = 0;
  uint64_t last_switch_ = 0, last_waking_ = 0, last_full_switch_ = 0;
};

FtraceEncoder::FtraceEncoder(FtraceEncoding encoding, ChunkSink sink)
    : shared_(std::make_unique<Shared>(Shared{encoding, std::move(sink)})) {}
FtraceEncoder::~FtraceEncoder() = default;

void FtraceEncoder::add(const Event& event) {
  using Kind = EventType::Kind;
  const Kind kind = event.type->kind;
  std::unique_ptr<Bundle>& bundle = bundles_[event.cpu];
  if (bundle && (kind == Kind::kLoss || bundle->size() >= shared_->encoding.chunk_size))
    shared_->sink(std::exchange(bundle, nullptr)->serialise());
  if (!bundle) bundle = std::make_unique<Bundle>(*shared_, event.cpu, kind == Kind::kLoss);
  if (const auto change = kind == Kind::kSwitch ? read_switch(event) : std::nullopt)
    bundle->add_switch(event, *change);
  else if (kind == Kind::kMarker)
    bundle->add_marker(event);
  else if (kind != Kind::kLoss)
    bundle->add_other(event, shared_->plans.try_emplace(event.type, *event.type).first->second);
}

void FtraceEncoder::flush() {
  std::map<uint32_t, std::unique_ptr<Bundle>> in_order;
  for (auto& [cpu, bundle] : std::exchange(bundles_, {})) in_order[cpu] = std::move(bundle);
  for (const auto& [cpu, bundle] : in_order) shared_->sink(bundle->serialise());
}

}  // namespace sonde::timeline
