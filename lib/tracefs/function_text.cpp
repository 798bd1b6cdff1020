#include "sonde/tracefs/function_text.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "sonde/base/bytes.h"
#include "sonde/base/escape.h"
#include "sonde/base/progress.h"
#include "sonde/base/text.h"
#include "sonde/tracefs/columns.h"
#include "sonde/tracefs/tracing_data.h"

namespace sonde::tracefs {
namespace {

constexpr std::string_view kDurationMarks = " +!#*@$";
constexpr size_t kDurationWidth = 12;  // with its unit
constexpr size_t kMarkWidth = 2;

// A mark for each power of ten from 10 us up, then microseconds. As in the kernel, decimals give way to keep the number
// within eight characters.
void append_duration(uint64_t nanos, bool full_precision, std::string& out) {
  constexpr size_t kDecimals = 3, kNumberWidth = 8;
  size_t magnitude = 0;
  for (uint64_t limit = 10 * kNanosPerMicro; magnitude + 1 < kDurationMarks.size() && nanos > limit; limit *= 10)
    ++magnitude;
  out += kDurationMarks[magnitude];
  out += ' ';
  const size_t start = out.size();
  append_padded(nanos / kNanosPerMicro, 0, ' ', out);
  const size_t whole = out.size() - start;
  out += '.';
  append_padded(nanos % kNanosPerMicro, kDecimals, '0', out);
  const bool has_room_for_a_decimal = whole + 1 < kNumberWidth;
  if (!full_precision && out.size() - start > kNumberWidth)
    out.resize(start + (has_room_for_a_decimal ? kNumberWidth : whole));
  out += " us ";
  if (out.size() < start + kDurationWidth) out.resize(start + kDurationWidth, ' ');
}

}  // namespace

FunctionPrinter::FunctionPrinter(FunctionTextStyle style, KernelSymbols symbols, TaskName task_name, Write write)
    : style_(style), symbols_(std::move(symbols)), task_name_(std::move(task_name)), write_(std::move(write)) {
  text_ = fmt::format("# tracer: {}\n#\n", tracer_name(style.tracer));
  if (style.tracer == Tracer::kFunction)
    text_ +=
        fmt::format("#           TASK-PID     CPU#  {}   TIMESTAMP  FUNCTION\n", style.context_flags ? "FLAGS " : "");
  else if (style.time_and_task)
    text_ += fmt::format("#     TIME     {}   CPU            TASK-PID       DURATION                  FUNCTION CALLS\n",
                         style.full_precision ? "   " : "");
  else
    text_ += "# CPU  DURATION                  FUNCTION CALLS\n# |     |   |                     |   |   |   |\n";
}

const std::string& FunctionPrinter::function_name(uint64_t address) {
  const auto [entry, added] = function_names_.try_emplace(address);
  if (added) entry->second = symbols_.name(address);
  return entry->second;
}

const std::string& FunctionPrinter::task(int32_t tid) {
  const auto [entry, added] = task_names_.try_emplace(tid);
  if (added) entry->second = tid == 0 ? "<idle>" : task_name_(tid);
  return entry->second;
}

void FunctionPrinter::function_columns(const FunctionEvent& event) {
  constexpr size_t kCpuWidth = 3;
  append_task(task(event.tid), event.tid, text_);
  text_ += '[';
  append_padded(event.cpu, kCpuWidth, '0', text_);
  text_ += "] ";
  if (style_.context_flags) {
    append_context_flags(event.flags, event.preempt_count, text_);
    text_ += ' ';
  }
  append_timestamp(event.time, style_.full_precision, text_);
  text_ += ": ";
}

void FunctionPrinter::graph_columns(const FunctionEvent& event, std::optional<uint64_t> duration) {
  const std::optional<int32_t> previous = cpus_[event.cpu].tid;
  cpus_[event.cpu].tid = event.tid;
  if (!style_.time_and_task && previous && *previous != event.tid) {
    const std::string from = printable(task(*previous));
    text_ += fmt::format(" {0:-<42}\n {1})  {2}-{3}  =>  {4}-{5}\n {0:-<42}\n\n", "", event.cpu, from, *previous,
                         printable(task(event.tid)), event.tid);
  }
  if (style_.time_and_task) {
    append_timestamp(event.time, style_.full_precision, text_);
    text_ += " |  ";
  }
  text_ += ' ';
  append_padded(event.cpu, 0, ' ', text_);
  text_ += ") ";
  if (style_.time_and_task) {
    append_task(task(event.tid), event.tid, text_);
    text_ += "| ";
  }
  if (duration)
    append_duration(*duration, style_.full_precision, text_);
  else
    text_.append(kMarkWidth + kDurationWidth, ' ');
  text_ += '|';
  text_.append(2 + 2 * size_t{event.depth}, ' ');
}

void FunctionPrinter::release_entry(Cpu& cpu) {
  if (!cpu.entry) return;
  const FunctionEvent& entry = *cpu.entry;
  graph_columns(entry, std::nullopt);
  text_.append(function_name(entry.function)).append("() {\n");
  cpu.open_calls.resize(entry.depth + 1);
  cpu.open_calls.back() = entry.function;
  last_cpu_.erase(entry.tid);
  cpu.entry.reset();
}

void FunctionPrinter::graph_event(const FunctionEvent& event) {
  Cpu& cpu = cpus_[event.cpu];
  const bool is_exit = event.kind == FunctionEvent::Kind::kExit;
  if (is_exit && cpu.entry && cpu.entry->tid == event.tid && cpu.entry->function == event.function) {
    graph_columns(*cpu.entry, event.duration);
    text_.append(function_name(event.function)).append("();\n");
    last_cpu_.erase(event.tid);
    cpu.entry.reset();
    return;
  }
  release_entry(cpu);
  // The task has moved, and its last call on the other CPU comes first. Each CPU has its own task 0.
  if (const auto moved = last_cpu_.find(event.tid); moved != last_cpu_.end()) release_entry(cpus_[moved->second]);
  if (!is_exit) {
    cpu.entry = event;
    if (event.tid != 0) last_cpu_[event.tid] = event.cpu;
    return;
  }
  graph_columns(event, event.duration);
  const bool opened_here = event.depth < cpu.open_calls.size() && cpu.open_calls[event.depth] == event.function;
  if (opened_here) cpu.open_calls.resize(event.depth);
  if (opened_here && !style_.name_at_exit)
    text_ += "}\n";
  else
    text_.append("} /* ").append(function_name(event.function)).append(" */\n");
}

void FunctionPrinter::on_event(const FunctionEvent& event) {
  if (event.cpu >= cpus_.size()) cpus_.resize(event.cpu + 1);
  switch (event.kind) {
    case FunctionEvent::Kind::kCall:
      function_columns(event);
      text_.append(function_name(event.function)).append(" <-");
      text_.append(function_name(event.caller)).append("\n");
      return;
    case FunctionEvent::Kind::kStack:
      function_columns(event);
      text_ += "<stack trace>\n";
      for (ByteReader reader(event.stack); reader.remaining() >= sizeof(long);)
        text_.append(" => ").append(function_name(reader.read<unsigned long>())).append("\n");
      return;
    case FunctionEvent::Kind::kLost:
      release_entry(cpus_[event.cpu]);
      cpus_[event.cpu].open_calls.clear();
      append_loss(event.cpu, event.lost, text_);
      return;
    default:
      graph_event(event);
  }
}

Status FunctionPrinter::flush(bool idle) {
  if (idle)
    for (Cpu& cpu : cpus_) release_entry(cpu);
  task_names_.clear();  // tasks are renamed, and their ids reused
  Status written = write_(text_);
  text_.clear();
  return written;
}

FunctionPrinter::TaskName running_task_names(Tracefs tracefs) {
  constexpr uint64_t kRereadPeriod = 100 * kNanosPerMilli;
  return
      [tracefs = std::move(tracefs), saved = TracingData(), read_at = uint64_t{0}](int32_t tid) mutable -> std::string {
        if (auto name = read_file(fmt::format("/proc/{}/comm", tid)); name && !name->empty()) {
          name->pop_back();
          saved.task_names[tid] = *name;
          return name.take();
        }
        if (monotonic_nanos() - read_at > kRereadPeriod) {
          if (const auto names = tracefs.read("saved_cmdlines")) saved.add_task_names(*names);
          read_at = monotonic_nanos();
        }
        const auto found = saved.task_names.find(tid);
        return found == saved.task_names.end() ? "<...>" : found->second;
      };
}

FunctionPrinter::Write interruptible_writer(int fd, RunLoop& loop) {
  constexpr int kPatienceMillis = 2000;
  // Opened anew, because O_NONBLOCK on the descriptor that we were given would reach the traced command too.
  auto own = std::make_shared<UniqueFd>();
  if (struct stat info{}; ::fstat(fd, &info) == 0 && S_ISFIFO(info.st_mode)) {
    // Where that fails, writes simply block.
    *own = open_file(path_of_descriptor(fd), O_WRONLY | O_NONBLOCK).value_or({});
    loop.end_with_reader_of(fd);
  }
  return [fd = *own ? own->get() : fd, own, &loop](std::string_view text) -> Status {
    while (!text.empty()) {
      const ssize_t count = ::write(fd, text.data(), text.size());
      if (count < 0 && errno != EAGAIN && errno != EINTR) return system_error(errno, "cannot write the trace");
      text.remove_prefix(std::max<ssize_t>(count, 0));
      if (pollfd writable{fd, POLLOUT, 0};
          count < 0 && ::poll(&writable, 1, kPatienceMillis) == 0 && loop.interrupted())
        return fail("stopped with part of the trace unwritten, because nothing is reading it")
            .with_hint("save it with -o FILE");
    }
    return {};
  };
}

}  // namespace sonde::tracefs
