#include "sonde/timeline/model.h"

#include "schedule_builder.h"
#include "sonde/base/text.h"
#include "sonde/timeline/stack_samples.h"
#include "span_builder.h"

namespace sonde::timeline {
namespace {

// From a block request's "rwbs" letters.
std::string_view request_name(std::string_view letters) {
  const auto has = [letters](char letter) { return letters.find(letter) != std::string_view::npos; };
  if (has('W')) return "disk write";
  if (has('R')) return "disk read";
  if (has('D')) return "disk discard";
  if (has('F')) return "disk flush";
  return "disk request";
}

// Of a call, from its exit. Nothing where that does not say, or says nonsense.
std::optional<uint64_t> measured_length(const Fields& exit) {
  constexpr uint64_t kLongest = uint64_t{1} << 53;
  const auto start = exit.number("calltime"), end = exit.number("rettime");
  return start && end && *end - *start < kLongest ? std::optional(*end - *start) : std::nullopt;
}

// The inverse of cpu_load_marker(), for the counter's name.
std::optional<uint32_t> cpu_of_load_counter(std::string_view name) {
  const auto words = split(name, ' ');
  if (words.size() != 3 || words[0] != "CPU" || words[2] != "load") return std::nullopt;
  return parse_integer<uint32_t>(words[1]);
}

// A call of which there is only the exit may start before the first event.
void fit_extent(Timeline& timeline) {
  for (const Track& track : timeline.tracks)
    for (const Lane& lane : track.lanes) {
      if (lane.empty()) continue;
      timeline.extent.first = std::min(timeline.extent.first, lane.front().start);
      timeline.extent.last = std::max(timeline.extent.last, lane.back().end);
    }
}

Notice left_out_samples_notice(uint64_t all, uint64_t idle, uint64_t outside) {
  return {.message = fmt::format("the page has {} of the {} samples: {} are of idle CPUs, and {} from before the first "
                                 "event or after the last",
                                 format_count(all - idle - outside), format_count(all), format_count(idle),
                                 format_count(outside)),
          .is_warning = false};
}

}  // namespace

uint32_t StringTable::intern(std::string_view text) {
  if (const auto found = ids_.find(text); found != ids_.end()) return found->second;
  const auto id = static_cast<uint32_t>(strings_.size());
  ids_.emplace(strings_.emplace_back(text), id);
  return id;
}

Track& Timeline::track(Track::Owner owner, int64_t id, Track::Kind kind, std::string_view name) {
  Track*& known = index_[{owner, id, kind, name.empty() ? 0 : names.intern(name)}];
  if (!known) known = &tracks.emplace_back(Track{owner, id, kind, std::string(name)});
  return *known;
}

std::string cpu_load_marker(uint32_t cpu, unsigned percent) { return fmt::format("C|0|CPU {} load|{}", cpu, percent); }

// Each handler returns false where it can make nothing of the event, which is then shown as an instant.
struct TimelineBuilder::State {
  using Owner = Track::Owner;
  using Kind = Track::Kind;
  using Family = NestedSpans::Family;
  using Handler = bool (State::*)(const Event&);

  explicit State(Trace& source) : trace(source) {}

  static Handler handler_for(const EventType& type) {
    if (type.kind == EventType::Kind::kSwitch) return &State::on_switch;
    if (type.kind == EventType::Kind::kMarker) return &State::on_marker;
    if (type.kind == EventType::Kind::kLoss) return &State::on_loss;
    constexpr std::pair<std::string_view, Handler> kHandlers[] = {
        {"sched_waking", &State::on_wakeup},          {"sched_wakeup", &State::on_wakeup},
        {"sched_wakeup_new", &State::on_wakeup},      {"cpu_frequency", &State::on_cpu_counter},
        {"cpu_idle", &State::on_cpu_counter},         {"clock_set_rate", &State::on_clock_rate},
        {"clk_set_rate", &State::on_clock_rate},      {"thermal_temperature", &State::on_temperature},
        {"block_rq_issue", &State::on_request},       {"block_rq_complete", &State::on_request},
        {"ext4_sync_file_enter", &State::on_fsync},   {"ext4_sync_file_exit", &State::on_fsync},
        {"f2fs_sync_file_enter", &State::on_fsync},   {"f2fs_sync_file_exit", &State::on_fsync},
        {"workqueue_execute_start", &State::on_work}, {"workqueue_execute_end", &State::on_work},
        {"irq_handler_entry", &State::on_interrupt},  {"irq_handler_exit", &State::on_interrupt},
        {"softirq_entry", &State::on_interrupt},      {"softirq_exit", &State::on_interrupt},
        {"funcgraph_entry", &State::on_call},         {"funcgraph_exit", &State::on_call}};
    for (const auto& [name, handler] : kHandlers)
      if (name == type.name) return handler;
    return nullptr;
  }

  // Task 0 is a different task on each CPU.
  Track& task_track(const Event& event, Kind kind) {
    if (event.tid != 0) return timeline.track(Owner::kThread, event.tid, kind);
    return timeline.track(Owner::kCpu, event.cpu, kind, kind == Kind::kInstants ? "events" : "idle task");
  }

  Slice slice(const Event& event, std::string_view name, bool with_text) {
    text.clear();
    if (with_text) append_event_text(event, text);
    return {event.time, event.time, timeline.names.intern(name), timeline.details.intern(text), event.cpu};
  }

  void add_instant(const Event& event, std::string_view name) {
    Track& track = task_track(event, Kind::kInstants);
    track.lanes.resize(1);
    track.lanes[0].push_back(slice(event, name, true));
  }

  void add_point(Owner owner, int64_t id, std::string_view name, uint64_t time, double value) {
    timeline.track(owner, id, Kind::kCounter, name).points.emplace_back(time, value);
  }

  // A load is written at the end of the period that it was measured over.
  void add_load(uint32_t cpu, const Event& event, double percent) {
    uint64_t& since = load_times.try_emplace(cpu, first_time).first->second;
    add_point(Owner::kCpu, cpu, "load (%)", since, percent);
    since = event.time;
  }

  bool on_switch(const Event& event) {
    const auto change = read_switch(event);
    if (change) schedule.on_switch(event, *change);
    return change.has_value();
  }

  bool on_wakeup(const Event& event) {
    const Fields fields(event);
    const auto wakee = fields.number("pid");
    if (!wakee) return false;
    if (Task& task = trace.task(static_cast<int32_t>(*wakee)); task.name.empty()) task.name = fields.text("comm");
    schedule.on_wakeup(event, static_cast<int32_t>(*wakee));
    return true;
  }

  bool on_loss(const Event& event) {
    schedule.on_loss(event);
    nested.abandon(timeline.gaps.back().start, timeline.details.intern("its end may be among lost events"), event.cpu);
    return true;
  }

  bool on_cpu_counter(const Event& event) {
    const Fields fields(event);
    const auto state = fields.number("state"), cpu = fields.number("cpu_id");
    if (!state || !cpu) return false;
    // The kernel writes "not idle" as an unsigned -1.
    add_point(Owner::kCpu, static_cast<uint32_t>(*cpu),
              event.type->name == "cpu_idle" ? "idle state" : "frequency (kHz)", event.time,
              static_cast<int32_t>(*state));
    return true;
  }

  bool add_system_point(const Event& event, std::string_view name, std::optional<uint64_t> value) {
    if (value) add_point(Owner::kSystem, 0, name, event.time, static_cast<double>(static_cast<int64_t>(*value)));
    return value.has_value();
  }

  bool on_clock_rate(const Event& event) {
    const Fields fields(event);
    return add_system_point(event, fmt::format("{} (Hz)", fields.text("name")),
                            fields.number(fields.has("rate") ? "rate" : "state"));
  }

  bool on_temperature(const Event& event) {
    const Fields fields(event);
    return add_system_point(event, fmt::format("{} (m°C)", fields.text("thermal_zone")), fields.number("temp"));
  }

  bool on_request(const Event& event) {
    const Fields fields(event);
    const auto device = fields.number("dev"), sector = fields.number("sector"), count = fields.number("nr_sector");
    const std::string_view flags = fields.text("rwbs");
    if (!device || !sector || !count) return false;
    Track& track = timeline.track(Owner::kDisk, static_cast<uint32_t>(*device), Kind::kSpans);
    // A flush has no sectors, and the two events give it different numbers.
    std::string key = *count != 0 ? std::to_string(*sector) : std::string(flags.substr(0, 1));
    if (event.type->name == "block_rq_complete") return keyed.end(track, key, event.time);
    keyed.begin(track, std::move(key), slice(event, request_name(flags), true));
    return true;
  }

  bool on_fsync(const Event& event) {
    Track& track = task_track(event, Kind::kSpans);
    return event.type->name.ends_with("exit") ? nested.end(track, Family::kFsync, event.time)
                                              : nested.begin(track, Family::kFsync, slice(event, "fsync", true));
  }

  bool on_work(const Event& event) {
    Track& track = task_track(event, Kind::kSpans);
    if (event.type->name.ends_with("end")) return nested.end(track, Family::kWork, event.time);
    return nested.begin(track, Family::kWork, slice(event, Fields(event).function("function"), true));
  }

  bool on_interrupt(const Event& event) {
    Track& track = timeline.track(Owner::kCpu, event.cpu, Kind::kSpans, "interrupts");
    const bool is_soft = event.type->name.starts_with("softirq");
    const Family family = is_soft ? Family::kSoftirq : Family::kIrq;
    if (event.type->name.ends_with("exit")) return nested.end(track, family, event.time);
    // Both texts end with the name: "irq=24 name=nvme0q1", "vec=1 [action=TIMER]".
    Slice span = slice(event, "", true);
    std::string_view name = std::string_view(text).substr(text.rfind('=') + 1);
    if (name.ends_with(']') && is_soft) name.remove_suffix(1);
    span.name = timeline.names.intern(fmt::format("{} {}", is_soft ? "softirq" : "irq", name));
    return nested.begin(track, family, span);
  }

  bool on_call(const Event& event) {
    const Fields fields(event);
    const auto depth = fields.number("depth");
    if (!depth) return false;
    Track& track = task_track(event, Kind::kCalls);
    const bool is_exit = event.type->name.ends_with("exit");
    const std::optional<uint64_t> length = is_exit ? measured_length(fields) : std::nullopt;
    if (is_exit && nested.end(track, Family::kCall, event.time, depth, length)) return true;
    Slice call = slice(event, fields.function("func"), false);
    if (!is_exit) return nested.begin(track, Family::kCall, call, depth);
    // With a threshold the kernel records exits only.
    call.start -= std::min(length.value_or(0), call.start);
    return nested.begin(track, Family::kCall, call, depth) && nested.end(track, Family::kCall, event.time, depth);
  }

  bool on_counter_marker(const Event& event, int32_t pid, std::string_view rest) {
    const std::string_view name = take_until(rest, '|');
    const auto value = parse_double(trim(take_until(rest, '|')));
    if (!value) return false;
    if (const auto cpu = pid == 0 ? cpu_of_load_counter(name) : std::nullopt)
      add_load(*cpu, event, *value);
    else
      add_point(pid != 0 ? Owner::kProcess : Owner::kSystem, pid, name, event.time, *value);
    return true;
  }

  // B|pid|name, E, C|pid|name|value, S|pid|name|cookie and F|pid|name|cookie.
  bool read_marker(const Event& event, std::string_view rest) {
    const std::string_view letter = take_until(rest, '|');
    if (letter == "E") return nested.end(task_track(event, Kind::kSpans), Family::kMarker, event.time);
    const auto pid = parse_integer<int32_t>(take_until(rest, '|'));
    if (!pid) return false;
    if (letter == "C") return on_counter_marker(event, *pid, rest);
    if (letter == "B") {
      if (Task& task = trace.task(event.tid); task.tgid == 0) task.tgid = *pid;
      return nested.begin(task_track(event, Kind::kSpans), Family::kMarker, slice(event, rest, false));
    }
    if (letter != "S" && letter != "F") return false;
    const std::string_view name = rest.substr(0, rest.rfind('|'));
    Track& track = timeline.track(Owner::kProcess, *pid, Kind::kSpans, name);
    if (letter == "F") return keyed.end(track, std::string(rest), event.time);
    keyed.begin(track, std::string(rest), slice(event, name, true));
    return true;
  }

  bool on_marker(const Event& event) {
    if (!read_marker(event, marker_text(event))) add_instant(event, "marker");
    return true;
  }

  // Beside a schedule, an idle CPU's samples say nothing new, and those from before or after it cannot be explained.
  void add_samples(const StackSamples& samples) {
    replay::TimeRange& extent = timeline.extent;
    const bool has_schedule = schedule.has_switches();
    if (!has_schedule && !samples.samples().empty()) {
      const uint64_t first = samples.samples().front().time;
      extent = {extent.last == 0 ? first : std::min(extent.first, first),
                std::max(extent.last, samples.samples().back().time)};
    }
    std::vector<uint32_t> names;
    names.reserve(samples.labels().size());
    for (const flamegraph::Label& label : samples.labels()) names.push_back(timeline.names.intern(label.name));
    uint64_t outside = 0, idle = 0;
    for (const StackSamples::Sample& sample : samples.samples()) {
      const bool is_outside = sample.time < extent.first || sample.time > extent.last;
      if (is_outside || (has_schedule && sample.tid == 0)) {
        ++(is_outside ? outside : idle);
        continue;
      }
      Track& track = timeline.track(Owner::kThread, sample.tid, Kind::kSamples, samples.events()[sample.event]);
      track.lanes.resize(1);
      const uint32_t name = names[samples.nodes()[sample.node].label];
      track.lanes[0].push_back({sample.time, sample.time, name, sample.node, static_cast<uint32_t>(sample.cpu)});
      track.periods.push_back(sample.period);
    }
    if (outside + idle != 0) trace.warnings.push_back(left_out_samples_notice(samples.samples().size(), idle, outside));
  }

  Trace& trace;
  Timeline timeline;
  ScheduleBuilder schedule{timeline};
  NestedSpans nested;
  KeyedSpans keyed;
  absl::flat_hash_map<const EventType*, Handler> handlers;
  absl::flat_hash_map<uint32_t, uint64_t> load_times;
  std::string text;
  uint64_t first_time = UINT64_MAX, last_time = 0;
};

TimelineBuilder::TimelineBuilder(Trace& trace) : state_(std::make_unique<State>(trace)) {}
TimelineBuilder::~TimelineBuilder() = default;

void TimelineBuilder::add(const Event& event) {
  State& state = *state_;
  state.first_time = std::min(state.first_time, event.time);
  state.last_time = event.time;
  state.schedule.advance(event);
  const auto [entry, is_new] = state.handlers.try_emplace(event.type);
  if (is_new) entry->second = State::handler_for(*event.type);
  if (!entry->second || !(state.*entry->second)(event)) state.add_instant(event, event.type->name);
}

Timeline TimelineBuilder::finish() {
  State& state = *state_;
  const uint32_t unfinished = state.timeline.details.intern("had not ended when the trace did");
  state.schedule.finish(state.last_time, !state.trace.partial_schedule && state.trace.lost_elsewhere == 0);
  state.nested.abandon(state.last_time, unfinished);
  state.keyed.finish(state.last_time, unfinished);
  state.timeline.extent = {std::min(state.first_time, state.last_time), state.last_time};
  fit_extent(state.timeline);
  if (!state.trace.windows.empty()) crop(state.timeline, state.trace.windows);
  if (state.trace.samples) state.add_samples(*state.trace.samples);
  return std::move(state.timeline);
}

}  // namespace sonde::timeline
