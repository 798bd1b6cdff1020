#include "sonde/base/background.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "sonde/base/text.h"

namespace sonde {
namespace {

Status redirect_to_nothing(int fd) {
  const UniqueFd nothing = SONDE_TRY(open_file("/dev/null", O_RDWR));
  return ::dup2(nothing.get(), fd) < 0 ? Status(system_error(errno, "cannot leave the terminal")) : Status();
}

Result<int> wait_for_start(pid_t child, int start_pipe, Output& out) {
  char byte = 0;
  if (SONDE_TRY(read_fully(start_pipe, &byte, 1)) == 1) {
    out.print("{}\n", child);
    return 0;
  }
  int status = 0;
  if (::waitpid(child, &status, 0) < 0 || !WIFEXITED(status))
    return fail("the background process was killed before it started");
  return WEXITSTATUS(status);
}

}  // namespace

Result<int> run_in_background(const BackgroundWork& work, Output& out) {
  Pipe pipe = SONDE_TRY(make_pipe());
  ::signal(SIGCHLD, SIG_DFL);  // if inherited as ignored, we could not learn how the child fared
  const pid_t child = ::fork();
  if (child < 0) return system_error(errno, "cannot go into the background");
  if (child > 0) {
    pipe.write_end.reset();
    return wait_for_start(child, pipe.read_end.get(), out);
  }
  pipe.read_end.reset();
  ::setsid();
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO}) SONDE_TRY(redirect_to_nothing(fd));
  return work([&pipe]() -> Status {
    SONDE_TRY(redirect_to_nothing(STDERR_FILENO));
    return write_all(pipe.write_end.get(), "s");
  });
}

void detach_from_parent(const char* name, const std::vector<int>& kept) {
  sigset_t all;
  sigfillset(&all);
  ::sigprocmask(SIG_SETMASK, &all, nullptr);
  ::setsid();
  ::prctl(PR_SET_NAME, name);
  // Without /proc the others stay open, which only keeps their readers waiting until we have finished.
  for (const std::string& entry : list_directory("/proc/self/fd").value_or({}))
    if (const int fd = parse_integer<int>(entry).value_or(-1); std::find(kept.begin(), kept.end(), fd) == kept.end())
      ::close(fd);
}

}  // namespace sonde
