#include "sonde/script/schedule_events.h"

#include "sonde/bpf/interrupt_flags.h"
#include "sonde/script/analysis.h"

namespace sonde::script {
namespace {

int32_t integer_in(std::string_view raw, const tracefs::Field* field, int32_t otherwise = 0) {
  return field ? static_cast<int32_t>(field->number(raw)) : otherwise;
}

// Kernels number the states differently. The mark of preemption is a bit without a letter.
std::vector<std::pair<uint64_t, char>> state_letters(const tracefs::EventFormat& format) {
  constexpr std::string_view kUsualLetters = "SDTtXZPI";
  std::vector<std::pair<uint64_t, char>> letters;
  for (const tracefs::ValueNames& table : format.value_names())
    for (const auto& [mask, name] : table.names)
      if (table.field == "prev_state" && !name.empty()) letters.emplace_back(mask, name.front());
  if (!letters.empty()) return letters;
  for (const char letter : kUsualLetters) letters.emplace_back(uint64_t{1} << letters.size(), letter);
  return letters;
}

Waker::Kind kind_of_waker(int32_t tid, int32_t flags) {
  if (flags & kInInterrupt) return Waker::Kind::kInterrupt;
  if (flags & kInSoftInterrupt) return Waker::Kind::kSoftInterrupt;
  return tid == 0 ? Waker::Kind::kInterrupt : Waker::Kind::kThread;  // the idle task wakes nobody by itself
}

}  // namespace

ScheduleDecoder::TaskFields ScheduleDecoder::TaskFields::of(const tracefs::EventFormat& format,
                                                            std::string_view prefix) {
  const auto field = [&](std::string_view name) { return format.field(fmt::format("{}{}", prefix, name)); };
  const auto added = [&](std::string_view name) { return format.field(fmt::format("common_{}{}", prefix, name)); };
  return {field("pid"), field("comm"), field("prio"), added("tgid"), added("turns")};
}

NamedTask ScheduleDecoder::TaskFields::read(std::string_view raw) const {
  NamedTask task{integer_in(raw, tid), name ? name->text(raw) : "", integer_in(raw, priority),
                 integer_in(raw, pid, -1)};
  if (turns) task.turns = turns->number(raw);
  task.is_observed = !pid || task.pid >= 0;
  return task;
}

std::optional<ScheduleDecoder> ScheduleDecoder::of(replay::Replay& replay) {
  const std::optional<RecordedTracepoint> change = find_tracepoint(replay, "sched:sched_switch");
  if (!change) return std::nullopt;
  ScheduleDecoder decoder;
  decoder.switch_ = {change->event,
                     TaskFields::of(*change->format, "prev_"),
                     TaskFields::of(*change->format, "next_"),
                     change->format->field("prev_state"),
                     change->format->field("common_first_ran"),
                     change->format->field("common_prev_ran"),
                     change->format->field("common_delayed"),
                     change->format->field("common_unseen_turn"),
                     state_letters(*change->format)};
  if (!decoder.switch_.previous.tid || !decoder.switch_.next.tid || !decoder.switch_.state) return std::nullopt;

  // Of the kernel's two events for one wake-up, only sched_waking is sure to come from the waker.
  const bool takes_waking = !decoder.is_fed() && find_tracepoint(replay, "sched:sched_waking");
  for (const char* name : {takes_waking ? "sched:sched_waking" : "sched:sched_wakeup", "sched:sched_wakeup_new",
                           "sched:sched_stat_runtime", "sched:sched_migrate_task"}) {
    const std::optional<RecordedTracepoint> found = find_tracepoint(replay, name);
    if (!found || !found->format->field("pid")) continue;
    const tracefs::EventFormat& format = *found->format;
    decoder.others_[found->event] = {
        .task = TaskFields::of(format, ""),
        .runtime = format.field("runtime"),
        .from_cpu = format.field("orig_cpu"),
        .to_cpu = format.field("dest_cpu"),
        .target_cpu = format.field("target_cpu"),
        .waker_flags = format.field(decoder.is_fed() ? "common_waker_flags" : "common_flags"),
        .waker_tid = format.field("common_waker_pid"),
        .waker_name = format.field("common_waker_comm")};
  }
  return decoder;
}

SwitchEvent ScheduleDecoder::decode_switch(const replay::Sample& sample) const {
  SwitchEvent event{switch_.previous.read(sample.raw), switch_.next.read(sample.raw)};
  if (!is_fed() && sample.tid == event.previous.tid) event.previous.pid = sample.pid;
  const uint64_t state = switch_.state->number(sample.raw);
  const auto named = std::ranges::find_if(switch_.letters, [&](const auto& entry) { return entry.first & state; });
  if (named != switch_.letters.end()) event.state = named->second;
  const auto number = [&sample](Field field) { return field ? field->number(sample.raw) : 0; };
  event.first_ran = number(switch_.first_ran);
  event.previous_ran = number(switch_.previous_ran);
  event.delayed = number(switch_.delayed);
  event.unseen_turn = number(switch_.unseen_turn);
  return event;
}

WakeupEvent ScheduleDecoder::decode_wakeup(const replay::Sample& sample, const OtherFields& fields) {
  const int32_t waker = integer_in(sample.raw, fields.waker_tid, sample.tid);
  const std::string_view name = fields.waker_name ? fields.waker_name->text(sample.raw) : sample.thread->name;
  // One outside our PID namespace has a name, though no id.
  const bool is_known = waker >= 0 || (fields.waker_name && !name.empty());
  const Waker::Kind kind =
      is_known ? kind_of_waker(waker, integer_in(sample.raw, fields.waker_flags)) : Waker::Kind::kUnknown;
  return {fields.task.read(sample.raw),
          integer_in(sample.raw, fields.target_cpu, sample.cpu),
          {kind, waker, std::string(name)}};
}

ScheduleDecoder::Event ScheduleDecoder::decode(const replay::Sample& sample) const {
  if (sample.event == switch_.event) return decode_switch(sample);
  const auto found = others_.find(sample.event);
  if (found == others_.end()) return {};
  const OtherFields& fields = found->second;
  if (fields.runtime) return RuntimeEvent{fields.task.read(sample.raw), fields.runtime->number(sample.raw)};
  if (!fields.to_cpu) return decode_wakeup(sample, fields);
  return MigrationEvent{fields.task.read(sample.raw), integer_in(sample.raw, fields.from_cpu),
                        integer_in(sample.raw, fields.to_cpu)};
}

}  // namespace sonde::script
