#include "sonde/tracefs/session.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "guardian.h"
#include "sonde/base/text.h"

namespace sonde::tracefs {
namespace {

constexpr std::string_view kInstancePrefix = "sonde-";

// Removing an instance undoes the rest. Tracer options can be shared by all instances, and the tracer must be off
// before they change back; tracing_on stops an instance that cannot be removed.
bool outlives_instance(std::string_view file) {
  return file.starts_with("options/func") || file == "options/sleep-time" || file == "current_tracer" ||
         file == "tracing_on";
}

// Markers alone do not count, because applications write them whether or not anyone is listening.
bool holds_unread_events(const Tracefs& tracefs) {
  constexpr size_t kEnoughToTell = size_t{32} << 10;
  // What we cannot read, we could not have taken over either, and that is where it will be reported.
  const auto file = open_file(tracefs.path("trace"), O_RDONLY);
  if (!file) return false;
  std::string text(kEnoughToTell, '\0');
  const auto size = read_fully(file->get(), text.data(), text.size());
  if (!size) return false;
  text.resize(*size);
  for (const std::string_view line : split(std::string_view(text).substr(0, text.rfind('\n')), '\n'))
    if (line[0] != '#' && line.find("] ") != std::string_view::npos &&
        line.find("tracing_mark_write") == std::string_view::npos)
      return true;
  return false;
}

// Left by a sonde that was killed together with its guardian. A live one holds a file open, so rmdir refuses.
// This is only tidying, so failures are passed over.
void remove_abandoned_instances(const Tracefs& tracefs) {
  for (const std::string& name : list_directory(tracefs.path("instances")).value_or({})) {
    const std::string path = tracefs.path("instances/" + name);
    const auto pid = name.starts_with(kInstancePrefix) ? parse_integer<int>(split(name, '-').back()) : std::nullopt;
    if (pid && (*pid == ::getpid() || !path_exists(fmt::format("/proc/{}", *pid)))) ::rmdir(path.c_str());
  }
}

std::string_view text_between(std::string_view text, char before, char after) {
  take_until(text, before);
  return take_until(text, after);
}

}  // namespace

struct Session::State {
  // Files that nobody writes serve as locks, so the locks are the same through every mount and in every container.
  UniqueFd top_level_lock, graph_lock, function_lock;
  std::optional<Guardian> guardian;
  UniqueFd instance_hold;
};

Session::Session(Tracefs tracefs) : tracefs_(std::move(tracefs)), state_(std::make_unique<State>()) {}
Session::~Session() = default;

Result<std::unique_ptr<Session>> Session::open(Tracefs tracefs) {
  if (::access(tracefs.path("tracing_on").c_str(), W_OK) != 0) return Tracefs::explain(errno, "change tracefs");
  std::unique_ptr<Session> session(new Session(std::move(tracefs)));
  State& state = *session->state_;
  std::vector<int> locks;
  for (const auto& [lock, file] : {std::pair(&state.top_level_lock, "."), std::pair(&state.graph_lock, "options"),
                                   std::pair(&state.function_lock, "per_cpu")}) {
    auto opened = open_file(session->tracefs_.path(file), O_RDONLY);
    if (!opened) return Tracefs::explain(opened.error().code, "open tracefs");
    *lock = opened.take();
    locks.push_back(lock->get());
  }
  // Lockdown lets us look at the folder but open none of its controls.
  SONDE_TRY(session->tracefs_.read("tracing_on"));
  state.guardian.emplace(SONDE_TRY(Guardian::start(session->tracefs_, std::move(locks))));
  return session;
}

Result<Buffer> Session::create_instance() {
  remove_abandoned_instances(tracefs_);
  std::string folder = fmt::format("instances/{}{}", kInstancePrefix, ::getpid());
  for (int n = 2; tracefs_.has(folder); ++n) folder = fmt::format("instances/{}{}-{}", kInstancePrefix, n, ::getpid());
  SONDE_TRY(state_->guardian->remember({Undo::Kind::kRemoveInstance, folder}));
  if (::mkdir(tracefs_.path(folder).c_str(), 0750) != 0) return Tracefs::explain(errno, "create a tracefs instance");
  Buffer buffer(*this, folder + '/', false);
  state_->instance_hold = SONDE_TRY(open_file(buffer.path("tracing_on"), O_RDONLY));
  SONDE_TRY(buffer.add("tracing_on", "0"));
  return buffer;
}

Status Session::lock_top_level(bool force) {
  if (::flock(state_->top_level_lock.get(), LOCK_EX | LOCK_NB) != 0)
    return fail("another sonde is using the top-level trace buffer").with_hint("wait for it to finish");
  const auto use = force ? std::nullopt : top_level_use(tracefs_);
  if (!use) return {};
  ::flock(state_->top_level_lock.get(), LOCK_UN);
  return fail("someone else is using the top-level trace buffer: {}", *use)
      .with_hint("wait for them, or give --force: their settings come back afterwards, but their trace is lost");
}

Result<Buffer> Session::claim_top_level(bool force) {
  SONDE_TRY(lock_top_level(force));
  return Buffer(*this, "", false);
}

Result<Buffer> Session::borrow_top_level() {
  SONDE_TRY(lock_top_level(false));
  return Buffer(*this, "", true);
}

Status Session::lock_tracer(std::string_view tracer, bool alone) {
  const UniqueFd& lock = tracer == "function" ? state_->function_lock : state_->graph_lock;
  if (::flock(lock.get(), (alone ? LOCK_EX : LOCK_SH) | LOCK_NB) == 0) return {};
  return fail("another sonde is using the {} tracer with other options, and the kernel keeps one set for all", tracer)
      .with_hint("wait for it to finish");
}

Status Session::restore() {
  state_->instance_hold.reset();
  return state_->guardian->finish();
}

const Tracefs& Buffer::tracefs() const { return session_->tracefs(); }

Status Buffer::set(std::string_view file, std::string_view value) const {
  if (is_top_level() || outlives_instance(file)) {
    const std::string earlier = restorable_value(file, SONDE_TRY(read(file)));
    const bool is_size = file == "buffer_size_kb";
    if (earlier == value && !is_size) return {};
    const auto remember = [&](const std::string& name, const std::string& content) {
      const auto kind = borrowed_ ? Undo::Kind::kWriteWhenUnused : Undo::Kind::kWrite;
      return session_->state_->guardian->remember({kind, folder_ + name, content});
    };
    if (is_size && earlier == "X") {  // the CPUs' sizes differ
      for (const std::string& cpu : SONDE_TRY(list_directory(path("per_cpu"))))
        if (const std::string name = "per_cpu/" + cpu + "/buffer_size_kb"; const auto size = read(name))
          SONDE_TRY(remember(name, restorable_value(file, *size)));
    } else {
      SONDE_TRY(remember(std::string(file), earlier));
    }
  }
  const int code = write_control_file(path(file), value);
  return code == 0 ? Status() : Tracefs::explain(code, fmt::format("set tracefs's {}", file));
}

Status Buffer::add(std::string_view file, std::string_view item) const {
  const int code = write_control_file(path(file), item, true);
  return code == 0 ? Status() : Tracefs::explain(code, fmt::format("write '{}' to tracefs's {}", item, file));
}

std::string restorable_value(std::string_view file, std::string_view content) {
  content = trim(content);
  if (file == "trace_clock") return std::string(text_between(content, '[', ']'));
  // Until its first use a buffer reads "7 (expanded: 1408)". Nothing can shrink it back to that.
  if (content.find("(expanded: ") != std::string_view::npos) return std::string(trim(text_between(content, ':', ')')));
  if (file.ends_with("/filter")) return content == "none" ? "0" : std::string(content);
  if (content == "no pid") return "";
  const bool lists_functions = file.starts_with("set_ftrace_") || file.starts_with("set_graph_");
  std::vector<std::string> lines;
  for (std::string_view line : split(content, '\n')) {
    // Commands such as func:traceoff survive the file's truncation, so writing them again would double them.
    if (line.starts_with('#') || (lists_functions && line.find(':') != std::string_view::npos)) continue;
    const std::string_view name = take_until(line, ' ');
    const bool in_module = line.starts_with('[') && file.starts_with("set_ftrace_");
    lines.push_back(in_module ? fmt::format("{}:mod:{}", name, line.substr(1, line.size() - 2)) : std::string(name));
  }
  return join(lines, "\n");
}

// A kernel without one of these files has no such activity.
std::optional<std::string> top_level_activity(const Tracefs& tracefs) {
  if (const std::string tracer = read_trimmed(tracefs.path("current_tracer")).value_or("nop"); tracer != "nop")
    return "its tracer is " + tracer;
  if (read_trimmed(tracefs.path("events/enable")).value_or("0") != "0") return "it has events enabled";
  return std::nullopt;
}

std::optional<std::string> top_level_use(const Tracefs& tracefs) {
  if (auto activity = top_level_activity(tracefs)) return activity;
  if (const auto pipe = open_file(tracefs.path("trace_pipe"), O_RDONLY | O_NONBLOCK);
      !pipe && pipe.error().code == EBUSY)
    return "its trace_pipe is being read";
  if (holds_unread_events(tracefs)) return "it holds events that have not been read";
  return std::nullopt;
}

Status check_pid_namespace() {
  constexpr ino_t kFirstPidNamespace = 0xEFFFFFFC;
  struct stat info {};
  if (::stat("/proc/self/ns/pid", &info) != 0 || info.st_ino == kFirstPidNamespace) return {};
  return fail("cannot choose processes from inside a PID namespace, because the kernel's tracer knows other ids")
      .with_hint("run on the host or with the host's ids (docker run --pid=host), or trace all processes");
}

Result<std::vector<int>> threads_of(const std::vector<int>& pids) {
  std::vector<int> threads;
  for (const int pid : pids) {
    const auto names = list_directory(fmt::format("/proc/{}/task", pid));
    if (!names) return fail("there is no process {}", pid).with_hint("check the id with ps");
    for (const std::string& name : *names)
      if (const auto tid = parse_integer<int>(name)) threads.push_back(*tid);
  }
  return threads;
}

std::string id_lines(const std::vector<int>& ids) {
  // Each write rebuilds the kernel's list and waits for RCU, so many ids share a line.
  std::string text;
  constexpr size_t kIdsPerLine = 256;
  for (size_t i = 0; i < ids.size(); ++i) {
    if (i != 0) text += i % kIdsPerLine == 0 ? '\n' : ' ';
    text += std::to_string(ids[i]);
  }
  return text;
}

}  // namespace sonde::tracefs
