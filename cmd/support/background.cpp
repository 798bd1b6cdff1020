#include "support/background.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

namespace sonde::cmd {
namespace {

Status redirect_to_nothing(int fd) {
  const UniqueFd nothing = SONDE_TRY(open_file("/dev/null", O_RDWR));
  return ::dup2(nothing.get(), fd) < 0 ? Status(system_error(errno, "cannot leave the terminal")) : Status();
}

}  // namespace

Result<Background> Background::fork() {
  Pipe pipe = SONDE_TRY(make_pipe());
  Background background;
  ::signal(SIGCHLD, SIG_DFL);
  background.child_ = ::fork();
  if (background.child_ < 0) return system_error(errno, "cannot go into the background");
  background.signal_ = std::move(background.is_caller() ? pipe.read_end : pipe.write_end);
  if (background.is_caller()) return background;
  ::setsid();
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO}) SONDE_TRY(redirect_to_nothing(fd));
  return background;
}

Result<std::optional<int>> Background::wait_for_start() {
  char started = 0;
  if (SONDE_TRY(read_fully(signal_.get(), &started, 1)) == 1) return std::optional<int>();
  int status = 0;
  if (::waitpid(child_, &status, 0) < 0 || !WIFEXITED(status))
    return fail("the background process was killed before it started");
  return std::optional(WEXITSTATUS(status));
}

Status Background::started() {
  SONDE_TRY(redirect_to_nothing(STDERR_FILENO));
  return write_all(std::exchange(signal_, {}).get(), "s");
}

}  // namespace sonde::cmd
