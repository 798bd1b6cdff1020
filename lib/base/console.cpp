#include "sonde/base/console.h"

#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "sonde/base/escape.h"
#include "sonde/base/text.h"

namespace sonde {
namespace {

std::string pager_command() {
  for (const char* variable : {"PERF_PAGER", "PAGER"})
    if (const char* command = std::getenv(variable)) return command;
  return path_exists("/usr/bin/less") ? "less" : "";
}

std::string printable_lines(std::string_view text) {
  std::string lines;
  while (!text.empty()) lines += printable(take_until(text, '\n')) + '\n';
  return lines;
}

}  // namespace

Console::Console(std::string program)
    : program_(std::move(program)),
      out_is_terminal_(::isatty(STDOUT_FILENO)),
      colour_(out_is_terminal_ && environment("NO_COLOR").empty() && environment("TERM") != "dumb"),
      out_(STDOUT_FILENO, "standard output") {}

Console::~Console() {
  if (pager_ < 0) return;
  if (const Status finished = finish(); !finished && finished.error().code != EPIPE) report(finished.error());
}

void Console::start_pager() {
  const std::string command = pager_command();
  if (!pager_allowed || !out_is_terminal_ || pager_ >= 0 || command.empty() || command == "cat") return;
  auto pipe = make_pipe();
  if (!pipe || !out_.flush()) return;  // the text then goes straight to the terminal
  const std::string script = "export LESS=\"${LESS-FRSX}\"; " + command;
  pager_ = ::fork();
  if (pager_ == 0) {
    ::signal(SIGPIPE, SIG_DFL);
    ::dup2(pipe->read_end.get(), STDIN_FILENO);
    ::execl("/bin/sh", "sh", "-c", script.c_str(), nullptr);
    constexpr int kCommandNotFound = 127;
    ::_exit(kCommandNotFound);
  }
  if (pager_ < 0) return;
  pager_input_ = std::move(pipe->write_end);
  out_ = Output(pager_input_.get(), "to the pager");
}

Status Console::finish() {
  Status flushed = out_.flush();
  if (pager_ >= 0) {
    out_ = Output(STDOUT_FILENO, "standard output");
    pager_input_.reset();
    while (::waitpid(pager_, nullptr, 0) < 0 && errno == EINTR) continue;
    pager_ = -1;
  }
  return flushed;
}

void Console::say(std::string_view label, std::string_view message, std::string_view hint) const {
  std::string text = fmt::format("{}: {}{}", program_, label, printable_lines(message));
  if (!hint.empty()) text += "hint: " + printable_lines(hint);
  std::fputs(text.c_str(), stderr);
}

void Console::note(std::string_view message) const { show({std::string(message), "", false}); }

void Console::note_as_perf(std::string_view line) const {
  if (!as_perf) return note(line);
  if (!quiet) std::fputs(printable_lines(line).c_str(), stderr);
}

void Console::debug(std::string_view message) const {
  if (verbosity > 0) say("", message, "");
}

void Console::warn(std::string_view message, std::string_view hint) const { say("warning: ", message, hint); }

bool Console::shows(const Notice& notice) const {
  if (as_perf && verbosity == 0) return notice.is_warning && !notice.is_beyond_perf;
  return notice.is_warning || (!quiet && (!notice.is_minor || verbosity > 0));
}

void Console::show(const Notice& notice) const {
  if (shows(notice)) say(notice.is_warning ? "warning: " : "", notice.message, notice.hint);
}

void Console::show(std::span<const Notice> notices) const {
  for (const Notice& notice : notices) show(notice);
}

void Console::report(const Error& error) const { say("", error.message, error.hint); }

}  // namespace sonde
