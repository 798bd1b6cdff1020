#include "guardian.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "sonde/base/background.h"
#include "sonde/base/bytes.h"
#include "sonde/base/text.h"
#include "sonde/tracefs/session.h"

namespace sonde::tracefs {
namespace {

// A killed process's descriptors close in no particular order, so its readers may outlast the pipe for a moment.
template <typename Attempt>
int retry_while_busy(const Attempt& attempt) {
  constexpr int kMostTries = 150;
  constexpr useconds_t kPauseMicros = 20'000;
  int code = attempt();
  for (int tries = 0; code == EBUSY && tries < kMostTries; ++tries) {
    ::usleep(kPauseMicros);
    code = attempt();
  }
  return code;
}

int remove_instance(const std::string& path) {
  const int code = retry_while_busy([&] { return ::rmdir(path.c_str()) == 0 || errno == ENOENT ? 0 : errno; });
  // Someone else has one of its files open. It can at least be made to cost nothing.
  if (code != 0) write_control_file(path + "/events/enable", "0");
  return code;
}

// Returns a line for each step that failed.
std::string undo_steps(const Tracefs& tracefs, const std::vector<Undo>& journal) {
  std::string failures;
  for (auto undo = journal.rbegin(); undo != journal.rend(); ++undo) {
    const std::string path = tracefs.path(undo->file);
    const int code = undo->kind == Undo::Kind::kRemoveInstance
                         ? remove_instance(path)
                         : retry_while_busy([&] { return write_control_file(path, undo->value); });
    if (code != 0) failures += fmt::format("sonde: cannot restore tracefs's {}: {}\n", undo->file, errno_text(code));
  }
  return failures;
}

Result<std::vector<Undo>> read_journal(int fd) {
  const std::string bytes = SONDE_TRY(read_to_end(fd));
  std::vector<Undo> journal;
  for (ByteReader reader(bytes); !reader.at_end();) {
    Undo undo{static_cast<Undo::Kind>(reader.u8()), std::string(reader.c_string()), std::string(reader.c_string())};
    if (reader.ok()) journal.push_back(std::move(undo));
  }
  return journal;
}

[[noreturn]] void guard(const Tracefs& tracefs, int journal_fd) {
  Result<std::vector<Undo>> journal = read_journal(journal_fd);
  if (!journal) ::_exit(EXIT_FAILURE);  // our parent then says that tracefs is not as it was
  std::vector<Undo> now = journal.take();
  std::vector<Undo> later;
  const auto waits = [](const Undo& undo) { return undo.kind == Undo::Kind::kWriteWhenUnused; };
  if (std::any_of(now.begin(), now.end(), waits) && top_level_use(tracefs)) {
    std::copy_if(now.begin(), now.end(), std::back_inserter(later), waits);
    std::erase_if(now, waits);
  }
  const std::string failures = undo_steps(tracefs, now);
  std::fputs(failures.c_str(), stderr);
  // What has to wait is left to a child, so that our parent need not.
  if (later.empty() || ::fork() != 0) ::_exit(failures.empty() ? EXIT_SUCCESS : EXIT_FAILURE);
  ::close(STDERR_FILENO);
  while (top_level_use(tracefs)) ::sleep(1);
  ::_exit(undo_steps(tracefs, later).empty() ? EXIT_SUCCESS : EXIT_FAILURE);
}

}  // namespace

int write_control_file(const std::string& path, std::string_view lines, bool append) {
  const auto file = open_file(path, O_WRONLY | (append ? O_APPEND : O_TRUNC));
  if (!file) return file.error().code;
  int code = 0;
  for (const std::string_view line : split(lines, '\n'))
    if (Status written = write_all(file->get(), std::string(line) + '\n'); !written && code == 0)
      code = written.error().code;
  return code;
}

Result<Guardian> Guardian::start(const Tracefs& tracefs, std::vector<int> locks) {
  Pipe pipe = SONDE_TRY(make_pipe());
  Guardian guardian(tracefs);
  ::signal(SIGCHLD, SIG_DFL);  // if inherited as ignored, we could not learn how it fared
  guardian.pid_ = ::fork();
  if (guardian.pid_ < 0) return system_error(errno, "cannot start the process that restores tracefs");
  if (guardian.pid_ == 0) {
    pipe.write_end.reset();
    locks.insert(locks.end(), {pipe.read_end.get(), tracefs.private_mount(), STDERR_FILENO});
    detach_from_parent("tracefs-guard", locks);
    guard(tracefs, pipe.read_end.get());
  }
  guardian.journal_pipe_ = std::move(pipe.write_end);
  return guardian;
}

// The guardian has already said on standard error what it could not restore.
Guardian::~Guardian() { finish().take(); }

Status Guardian::remember(const Undo& undo) {
  journal_.push_back(undo);
  const std::string entry = static_cast<char>(undo.kind) + undo.file + '\0' + undo.value + '\0';
  if (write_all(journal_pipe_.get(), entry)) return {};
  return fail("the process that restores tracefs has been killed");
}

Status Guardian::finish() {
  if (!journal_pipe_) return {};
  journal_pipe_.reset();
  int status = 0;
  while (::waitpid(pid_, &status, 0) < 0 && errno == EINTR) continue;
  if (WIFEXITED(status) && WEXITSTATUS(status) == 0) return {};
  const std::string failures = WIFEXITED(status) ? "" : undo_steps(tracefs_, journal_);
  if (!WIFEXITED(status) && failures.empty()) return {};
  return fail("{}tracefs is not as it was found", failures)
      .with_hint("'trace-cmd reset -a' returns it to its defaults");
}

}  // namespace sonde::tracefs
