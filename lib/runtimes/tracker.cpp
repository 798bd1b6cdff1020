#include "sonde/runtimes/tracker.h"

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <csignal>

#include "sonde/base/progress.h"
#include "sonde/base/text.h"
#include "sonde/bpf/stack_joiner.h"

namespace sonde::runtimes {
namespace {

constexpr uint64_t kLatestTime = UINT64_MAX - 1;

bool is_exec(perfdata::Record record) {
  return record.type() == PERF_RECORD_COMM && (record.misc() & PERF_RECORD_MISC_COMM_EXEC);
}

bool is_of_whole_process(perfdata::Record record) {
  if (record.type() != PERF_RECORD_FORK && record.type() != PERF_RECORD_EXIT) return false;
  const std::optional<perfdata::TaskRecord> task = perfdata::decode_task(record);
  // A fork that the recorder made up, for a process that was there before, is followed by that one's own maps.
  return task && task->pid == task->tid && !(record.misc() & PERF_RECORD_MISC_FORK_EXEC);
}

}  // namespace

StackNamer::StackNamer(Program& program) : program_(program), lock_(program.mutex) {
  for (const auto& [runtime, process] : program.processes)
    if (process->steps()) stepper_ = process->begin_stack();
  // Other threads may unwind this process's stacks meanwhile.
  if (!stepper_) lock_.unlock();
}

void StackNamer::name(const Stack& stack, Edits& edits) {
  if (!lock_) lock_.lock();
  edits.clear();
  for (const auto& [runtime, process] : program_.processes) process->name(stack, edits);
}

Tracker::Tracker(const std::vector<perfdata::Event>& events, TrackerOptions options)
    : metadata_{events},
      layout_(events.front().attr),
      sees_only_command_(options.sees_only_command),
      host_{.has_stacks = options.has_stacks,
            .kernel = options.kernel,
            .environment = std::move(options.environment),
            .started_at = std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count()},
      runtimes_(all_runtimes(host_)),
      files_(metadata_, {}),
      swept_at_(monotonic_nanos()) {
  if (options.command > 0) of_command_.insert(options.command);
}

void Tracker::observe(std::string_view records) {
  const std::lock_guard lock(mutex_);
  perfdata::for_each_record(records, [&](perfdata::Record record) {
    if (record.type() == PERF_RECORD_SAMPLE) return;
    if (record.type() == bpf::kRecordRuntimeCode) {
      for (const std::unique_ptr<Runtime>& runtime : runtimes_) runtime->take_code(record.body());
    } else if (record.type() == PERF_RECORD_MMAP2 || is_exec(record) || is_of_whole_process(record)) {
      waiting_.emplace_back(layout_.time_of(record), record.bytes());
    }
  });
}

void Tracker::end_round() {
  const std::lock_guard lock(mutex_);
  std::ranges::stable_sort(waiting_, {}, [](const auto& timed) { return timed.first; });
  for (const auto& [time, bytes] : waiting_) apply({bytes.data()}, time);
  waiting_.clear();
  bool hurries = false;
  for (const auto& [pid, history] : histories_) {
    for (const Life& life : history.lives) {
      const std::lock_guard own(life.program->mutex);
      for (const auto& [runtime, process] : life.program->processes) {
        process->end_round();
        hurries |= process->reads_late();
      }
    }
  }
  hurries_ = hurries;
  sweep();
  is_idle_ = histories_.empty();
}

void Tracker::apply(perfdata::Record record, uint64_t time) {
  if (record.type() == PERF_RECORD_MMAP2) {
    const std::optional<perfdata::MapRecord> map = perfdata::decode_map(record);
    if (map && map->executable && !map->kernel) apply_map(*map, time);
  } else if (record.type() == PERF_RECORD_COMM) {
    if (const auto comm = perfdata::decode_comm(record)) end_program(comm->pid, time);
  } else if (record.type() == PERF_RECORD_FORK) {
    apply_fork(*perfdata::decode_task(record), time);
  } else {
    const int32_t pid = perfdata::decode_task(record)->pid;
    of_command_.erase(pid);
    if (const auto history = histories_.find(pid); history != histories_.end()) history->second.has_exited = true;
  }
}

const Tracker::Recognised& Tracker::recognise(symbols::Object& file) {
  const auto [entry, added] = recognised_.try_emplace(file.serial(), Recognised{file.weak_from_this()});
  if (!added) return entry->second;
  for (const std::unique_ptr<Runtime>& runtime : runtimes_)
    if (Runtime::Attach attach = runtime->recognise(file))
      entry->second.runtimes.emplace_back(runtime.get(), std::move(attach));
  return entry->second;
}

void Tracker::apply_map(const perfdata::MapRecord& map, uint64_t time) {
  if (!map.path.starts_with('/') || symbols::is_anonymous_mapping(map.path)) return;
  // One that was read from /proc has no time, and may come again.
  const uint64_t when = time ? time : kLatestTime;
  if (const Life* life = life_at(map.pid, when)) {
    const std::lock_guard lock(life->program->mutex);
    for (const auto& [runtime, process] : life->program->processes) process->note_file(map.path);
  }
  if (symbols::is_jitdump_path(map.path)) return;
  for (const auto& [runtime, attach] : recognise(*files_.object_for(map)).runtimes) {
    const Life* life = life_at(map.pid, when);
    Program& program = life ? *life->program : begin_program(map.pid, time);
    const std::lock_guard lock(program.mutex);
    const auto is_same = [runtime = runtime](const auto& entry) { return entry.first == runtime; };
    auto known = std::ranges::find_if(program.processes, is_same);
    if (known == program.processes.end()) {
      std::unique_ptr<Process> process = attach({map, sees_only_command_ || of_command_.contains(map.pid)});
      if (!process) continue;
      known = program.processes.emplace(known, runtime, std::move(process));
    }
    known->second->add_own_code(map.start, map.start + map.length);
  }
}

void Tracker::apply_fork(const perfdata::TaskRecord& task, uint64_t time) {
  if (of_command_.contains(task.parent_pid)) of_command_.insert(task.pid);
  end_program(task.pid, time);
  const Life* life = life_at(task.parent_pid, time);
  if (!life || life_at(task.pid, kLatestTime)) return;  // its exec came in an earlier round
  const std::shared_ptr<Program> parent = life->program;
  const std::lock_guard lock(parent->mutex);
  Program* child = nullptr;
  for (const auto& [runtime, process] : parent->processes) {
    process->end_round();  // so that it knows all that the child has inherited
    std::unique_ptr<Process> forked = process->fork(task.pid);
    if (!forked) continue;
    forked->inherit_own_code(*process);
    if (!child) child = &begin_program(task.pid, time);
    child->processes.emplace_back(runtime, std::move(forked));
  }
}

void Tracker::end_program(int32_t pid, uint64_t time) {
  if (Life* life = life_at(pid, time)) life->until = time;
}

Program& Tracker::begin_program(int32_t pid, uint64_t time) {
  History& history = histories_[pid];
  history.has_exited = false;
  history.sweeps_absent = 0;
  history.lives.push_back({.from = time, .program = std::make_shared<Program>()});
  return *history.lives.back().program;
}

Tracker::Life* Tracker::life_at(int32_t pid, uint64_t time) {
  const auto history = histories_.find(pid);
  if (history == histories_.end()) return nullptr;
  for (Life& life : history->second.lives)
    if (life.from <= time && time < life.until) return &life;
  return nullptr;
}

// What has ended is kept for a whole sweep, by when its samples have been named. An EXIT record may be lost, or be of a
// first thread whose others go on, so the system is asked too. But we may be far behind the system.
void Tracker::sweep() {
  constexpr uint64_t kSweepPeriod = kNanosPerSecond / 4;
  constexpr unsigned kFewestRounds = 4, kSweepsAfterExit = 2, kSweepsWithoutExit = 256;
  ++rounds_since_sweep_;
  if (rounds_since_sweep_ < kFewestRounds || monotonic_nanos() - swept_at_ < kSweepPeriod) return;
  rounds_since_sweep_ = 0;
  swept_at_ = monotonic_nanos();
  for (auto& [pid, history] : histories_) {
    std::erase_if(history.lives, [](const Life& life) { return life.is_over; });
    for (Life& life : history.lives) life.is_over = life.until != UINT64_MAX;
    const bool is_absent = ::kill(pid, 0) != 0 && errno == ESRCH;
    history.sweeps_absent = is_absent ? history.sweeps_absent + 1 : 0;
  }
  absl::erase_if(histories_, [](const auto& entry) {
    const History& history = entry.second;
    return history.lives.empty() ||
           history.sweeps_absent >= (history.has_exited ? kSweepsAfterExit : kSweepsWithoutExit);
  });
  files_.evict_unused();
  absl::erase_if(recognised_, [](const auto& entry) { return entry.second.file.expired(); });
}

std::shared_ptr<Program> Tracker::program_at(int32_t pid, uint64_t time) {
  if (is_idle_) return nullptr;
  const std::lock_guard lock(mutex_);
  const Life* life = life_at(pid, time);
  return life ? life->program : nullptr;
}

std::string Tracker::read_sleeper(int32_t pid, uint64_t stack_pointer) {
  const std::shared_ptr<Program> program = program_at(pid, kLatestTime);
  if (!program) return "";
  const std::lock_guard lock(program->mutex);
  for (const auto& [runtime, process] : program->processes)
    if (std::string seen = process->read_sleeper(stack_pointer); !seen.empty()) return seen;
  return "";
}

std::string Tracker::take_functions() {
  return host_.functions.take_records(layout_, metadata_.events.front().ids.front());
}

// What a process has not been asked by the time it exits stays unnamed, so this much of its end is at stake.
uint64_t Tracker::patience_nanos() const {
  constexpr uint64_t kShortRound = 10 * kNanosPerMilli;
  return hurries_ ? kShortRound : UINT64_MAX;
}

}  // namespace sonde::runtimes
