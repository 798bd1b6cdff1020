#include "sonde/timeline/trace.h"

#include <algorithm>

#include "sonde/base/progress.h"
#include "sonde/timeline/fields.h"

namespace sonde::timeline {
namespace {

constexpr uint64_t kEventsPerProgressStep = 1 << 16;

EventType::Kind kind_of_event(std::string_view name) {
  using Kind = EventType::Kind;
  if (name == "sched_switch") return Kind::kSwitch;
  if (name == kMarkerEvent) return Kind::kMarker;
  if (name == kLossEvent) return Kind::kLoss;
  return Kind::kOther;
}

std::optional<SwitchFields> find_switch_fields(const tracefs::EventFormat& format) {
  bool has_all = true;
  const auto field = [&](std::string_view name) {
    const tracefs::Field* found = format.field(name);
    if (!found) has_all = false;
    return found;
  };
  const SwitchFields fields{field("prev_comm"), field("prev_pid"), field("prev_prio"), field("prev_state"),
                            field("next_comm"), field("next_pid"), field("next_prio")};
  return has_all ? std::optional(fields) : std::nullopt;
}

// A ring's events, or the loose ones, one at a time.
struct EventCursor {
  const Trace::Ring* ring = nullptr;
  const std::vector<Event>* loose = nullptr;
  size_t next = 0;  // of the pages, or of the loose events
  PageEvents page;
  Event head;

  size_t size() const { return loose ? loose->size() : ring->pages.size(); }

  // False at the end.
  bool advance(uint64_t& undecodable) {
    if (loose) {
      if (next == loose->size()) return false;
      head = (*loose)[next];
      ++next;
      return true;
    }
    while (!page.next(head)) {
      undecodable += page.skipped();
      if (next == ring->pages.size()) return false;
      page = PageEvents(*ring->decoder, ring->cpu, ring->pages[next]);
      ++next;
    }
    head.time = static_cast<uint64_t>(static_cast<unsigned __int128>(head.time) * ring->multiplier >> ring->shift) +
                ring->offset;
    return true;
  }
};

uint64_t work_done(const std::vector<EventCursor>& cursors) {
  uint64_t done = 0;
  for (const EventCursor& cursor : cursors) done += cursor.next;
  return done;
}

void count_event(const Event& event, Trace::Totals& totals) {
  if (totals.events + totals.gaps == 0) totals.first_time = event.time;
  totals.last_time = event.time;
  if (event.type->kind == EventType::Kind::kLoss)
    ++totals.gaps;
  else
    ++totals.events;
  totals.lost += event.lost;
}

}  // namespace

Decoder::Decoder(tracefs::TracingData data, tracefs::SymbolLookup symbols)
    : data_(std::move(data)),
      context_{.symbols = std::move(symbols), .strings = &data_.strings, .kernel_spelling = true},
      loss_{std::string(kLossEvent), EventType::Kind::kLoss} {}

const EventType* Decoder::add_type(uint32_t id) {
  const tracefs::EventFormat* format = id <= UINT16_MAX ? data_.find(id) : nullptr;
  if (!format) return nullptr;
  const std::string_view name = format->system == "ftrace" && format->name == "print" ? kMarkerEvent : format->name;
  EventType type{std::string(name), kind_of_event(name), format, &context_};
  // A driver may have an event of the same name and another shape.
  if (type.kind == EventType::Kind::kSwitch) {
    if (const auto fields = find_switch_fields(*format))
      type.switch_fields = *fields;
    else
      type.kind = EventType::Kind::kOther;
  }
  if (type.kind == EventType::Kind::kMarker && !format->field("buf")) type.kind = EventType::Kind::kOther;
  by_id_.resize(std::max<size_t>(by_id_.size(), id + 1));
  by_id_[id] = std::make_unique<EventType>(std::move(type));
  return by_id_[id].get();
}

PageEvents::PageEvents(Decoder& decoder, uint32_t cpu, std::string_view page)
    : decoder_(&decoder),
      page_(page, {decoder.data().abi.swapped, decoder.data().commit_size}),
      cpu_(cpu),
      loss_pending_(page_.lost().has_value()) {}

bool PageEvents::next(Event& event) {
  if (loss_pending_) {
    loss_pending_ = false;
    event = {.time = page_.time(), .cpu = cpu_, .type = decoder_->loss_type(), .lost = page_.lost().value_or(0)};
    return true;
  }
  for (tracefs::RawEvent raw; page_.next(raw);) {
    if (const EventType* type = decoder_->type(raw.type())) {
      event = {raw.time, cpu_, raw.tid(), type, raw.payload};
      return true;
    }
    ++unknown_;
  }
  return false;
}

Decoder& Trace::add_decoder(tracefs::TracingData data, tracefs::SymbolLookup symbols) {
  for (const auto& [tid, name] : data.task_names) task(tid).name = name;
  return decoders_.emplace_back(std::move(data), std::move(symbols));
}

const EventType* Trace::text_type(std::string_view name) {
  const auto found = text_types_.find(absl::string_view(name.data(), name.size()));
  if (found != text_types_.end()) return found->second.get();
  std::unique_ptr<EventType>& type = text_types_[std::string(name)];
  type = std::make_unique<EventType>(EventType{std::string(name), kind_of_event(name)});
  return type.get();
}

Task& Trace::task(int32_t tid) {
  std::unique_ptr<Task>& known = tasks_[tid];
  if (!known) known = std::make_unique<Task>(find_task && tid != 0 ? find_task(tid) : Task());
  return *known;
}

void Trace::name_tasks(Event& event) {
  const auto rename = [this](int32_t tid, std::string_view name) {
    Task& known = task(tid);
    known.switched = true;
    // A task's last name is the better one, as in the kernel's own text: a switch in comes before its exec.
    known.named_by_switch |= known.name.empty();
    if (known.named_by_switch && known.name != name && name != "<...>") known.name = name;
  };
  if (const auto change = read_switch(event)) {
    rename(change->prev_tid, change->prev_name);
    rename(change->next_tid, change->next_name);
  }
  if (event.tid == 0) {
    event.task = "<idle>";
  } else if (event.task.empty() || event.task == "<...>") {
    const std::string& name = task(event.tid).name;
    event.task = name.empty() ? std::string_view("<...>") : name;
  }
}

bool Trace::is_in_a_window(uint64_t time) const {
  const auto holds = [time](const replay::TimeRange& window) { return time >= window.first && time <= window.last; };
  return windows.empty() || std::ranges::any_of(windows, holds);
}

// Merges the rings, each of which is in order already, and the loose events, through a heap of their next events. Of
// events with one time, those of the earlier source come first. Pages are decoded on the way, and nothing is stored.
const Trace::Totals& Trace::for_each(const Visit& visit, const Visit& outside) {
  const auto earlier = [](const Event& a, const Event& b) { return a.time < b.time; };
  if (!std::is_sorted(events.begin(), events.end(), earlier)) std::stable_sort(events.begin(), events.end(), earlier);
  totals_ = {.lost = lost_elsewhere};
  std::vector<EventCursor> cursors{{.loose = &events}};
  for (const Ring& ring : rings) cursors.push_back({.ring = &ring});
  std::vector<EventCursor*> heap;
  for (EventCursor& cursor : cursors)
    if (cursor.advance(totals_.undecodable)) heap.push_back(&cursor);
  const auto later = [](const EventCursor* a, const EventCursor* b) {
    return std::pair(a->head.time, a) > std::pair(b->head.time, b);
  };
  std::make_heap(heap.begin(), heap.end(), later);
  uint64_t work = 0;
  for (const EventCursor& cursor : cursors) work += cursor.size();
  Progress progress("writing", work);
  uint64_t latest = 0;
  for (uint64_t step = 1; !heap.empty(); ++step) {
    if (step % kEventsPerProgressStep == 0) progress.update(work_done(cursors));
    std::pop_heap(heap.begin(), heap.end(), later);
    Event& event = heap.back()->head;
    // Readers rely on the order, and only a damaged page breaks it.
    event.time = std::max(event.time, latest);
    latest = event.time;
    const bool is_loss = event.type->kind == EventType::Kind::kLoss;
    name_tasks(event);
    const bool passes = !filter || is_loss || filter(event);
    if (passes && (is_loss || is_in_a_window(event.time))) {
      count_event(event, totals_);
      visit(event);
    } else if (passes && outside) {
      outside(event);
    }
    if (heap.back()->advance(totals_.undecodable))
      std::push_heap(heap.begin(), heap.end(), later);
    else
      heap.pop_back();
  }
  return totals_;
}

}  // namespace sonde::timeline
