#include "sonde/base/workload.h"

#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "sonde/base/progress.h"
#include "sonde/base/text.h"

namespace sonde {
namespace {

// The shell's exit statuses.
constexpr int kNotExecutable = 126;
constexpr int kNotFound = 127;
constexpr int kSignalBase = 128;

Error cannot_run(const std::string& name, int code) {
  Error error = system_error(code, "cannot run '{}'", name);
  error.exit_status = code == ENOENT ? kNotFound : kNotExecutable;
  if (code != ENOENT)
    error.hint = "check that it is an executable program for this machine";
  else if (!path_exists(name))
    error.hint = "check the command's spelling and PATH";
  else if (name.find('/') == std::string::npos)
    error.hint = fmt::format("write ./{} to run the one in this folder", name);
  else
    error.hint = "the file exists, so its interpreter or dynamic loader is missing";
  return error;
}

// 0 where `path` can be executed, else the errno that exec would give.
int execution_problem(const std::string& path) {
  struct stat info {};
  if (::stat(path.c_str(), &info) != 0) return errno;
  return S_ISREG(info.st_mode) && ::access(path.c_str(), X_OK) == 0 ? 0 : EACCES;
}

[[noreturn]] void hold_then_exec(const char* path, char* const* argv, int release, int exec_error) {
  sigset_t none;
  sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  ::signal(SIGPIPE, SIG_DFL);
  ::signal(SIGXFSZ, SIG_DFL);
  char go = 0;
  if (::read(release, &go, 1) != 1) ::_exit(0);  // the parent gave up, or died
  ::execvp(path, argv);
  const int code = errno;
  ::_exit(::write(exec_error, &code, sizeof code) < 0 ? kNotExecutable : kNotFound);
}

}  // namespace

Result<std::string> find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) {
    if (const int problem = execution_problem(name)) return cannot_run(name, problem);
    return name;
  }
  const std::string search = environment("PATH");
  int problem = ENOENT;
  for (std::string_view rest = search.empty() ? std::string_view("/bin:/usr/bin") : search; !rest.empty();) {
    const std::string_view folder = take_until(rest, ':');
    std::string path = fmt::format("{}/{}", folder.empty() ? "." : folder, name);
    if (execution_problem(path) == 0) return path;
    if (!name.empty() && path_exists(path)) problem = EACCES;
  }
  return cannot_run(name, problem);
}

Result<Workload> Workload::spawn(const std::vector<std::string>& arguments, const std::function<void()>& prepare) {
  const std::string path = SONDE_TRY(find_program(arguments.at(0)));
  Pipe release = SONDE_TRY(make_pipe());
  Pipe exec_error = SONDE_TRY(make_pipe());
  std::vector<char*> argv;
  argv.reserve(arguments.size() + 1);
  for (const std::string& argument : arguments) argv.push_back(const_cast<char*>(argument.c_str()));
  argv.push_back(nullptr);

  ::signal(SIGCHLD, SIG_DFL);  // if inherited as ignored, the exit status would be thrown away
  const pid_t pid = ::fork();
  if (pid < 0) return system_error(errno, "cannot start '{}'", arguments[0]);
  if (pid == 0) {
    release.write_end.reset();
    if (prepare) prepare();
    hold_then_exec(path.c_str(), argv.data(), release.read_end.get(), exec_error.write_end.get());
  }
  Workload workload;
  workload.name_ = arguments[0];
  workload.pid_ = pid;
  workload.release_ = std::move(release.write_end);
  workload.exec_error_ = std::move(exec_error.read_end);
  return workload;
}

Workload::Workload(Workload&& other) noexcept
    : name_(std::move(other.name_)),
      pid_(std::exchange(other.pid_, -1)),
      release_(std::move(other.release_)),
      exec_error_(std::move(other.exec_error_)),
      status_(other.status_),
      fatal_signal_(other.fatal_signal_),
      usage_(other.usage_) {}

Workload::~Workload() {
  if (pid_ > 0) stop(release_ ? SIGKILL : SIGTERM);
}

Status Workload::start() {
  if (Status released = write_all(release_.get(), "g"); !released)
    return fail("'{}' was killed before it could start", name_);
  release_.reset();
  int code = 0;
  const size_t count = SONDE_TRY(read_fully(exec_error_.get(), &code, sizeof code));
  exec_error_.reset();
  if (count == 0) return {};
  wait();
  return cannot_run(name_, code);
}

std::optional<int> Workload::reap(int flags) {
  while (!status_) {
    int raw = 0;
    const pid_t reaped = ::wait4(pid_, &raw, flags, &usage_);
    if (reaped == 0) break;
    if (reaped > 0 && WIFSIGNALED(raw)) fatal_signal_ = WTERMSIG(raw);
    if (reaped > 0)
      status_ = WIFSIGNALED(raw) ? kSignalBase + WTERMSIG(raw) : WEXITSTATUS(raw);
    else if (errno != EINTR)
      status_ = 1;
  }
  return status_;
}

std::optional<int> Workload::try_wait() { return reap(WNOHANG); }

int Workload::wait() { return *reap(0); }

void Workload::send(int signal) const {
  if (!status_) ::kill(pid_, signal);
}

int Workload::stop(int signal) {
  constexpr useconds_t kPauseMicros = 1000;
  if (try_wait()) return *status_;
  send(signal);
  const uint64_t deadline = monotonic_nanos() + kGraceNanos;
  while (!try_wait() && monotonic_nanos() < deadline) ::usleep(kPauseMicros);
  send(SIGKILL);
  return wait();
}

}  // namespace sonde
