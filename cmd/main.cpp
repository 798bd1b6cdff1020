// Finds the subcommand, runs it, and turns its result into an exit status.
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "sonde/base/ending.h"
#include "sonde/base/file.h"
#include "sonde/base/file_watch.h"
#include "sonde/base/workload.h"
#include "support/command.h"

namespace sonde::cmd {
namespace {

struct Request {
  std::string program = "sonde";  // or "perf"
  std::string command;
  std::vector<std::string> arguments;
  bool pager_allowed = true;
  std::optional<std::string> cache_folder;
};

Request read_request(const std::vector<std::string>& command_line) {
  constexpr std::string_view kCacheOption = "--buildid-dir=";
  Request request;
  if (command_line.empty()) return request;
  const std::string_view program = base_name(command_line.front());
  if (program == "perf") request.program = program;
  if (program == "tracebox" || program == "perfetto") request.command = "perfetto";
  auto word = command_line.begin() + 1;
  for (; request.command.empty() && word != command_line.end(); ++word) {
    if (*word == "--no-pager")
      request.pager_allowed = false;
    else if (word->starts_with(kCacheOption))
      request.cache_folder = word->substr(kCacheOption.size());
    else if (*word + '=' == kCacheOption)
      request.cache_folder = word + 1 == command_line.end() ? "" : *++word;
    else
      request.command = *word;
  }
  request.arguments.assign(word, command_line.end());
  if (request.command == "-vv") request.arguments = {"--build-options"};
  if (request.command == "-h" || request.command == "--help") request.command = "help";
  if (request.command == "-v" || request.command == "-vv" || request.command == "--version")
    request.command = "version";
  return request;
}

// As git does. It returns only where there is no such program, or that cannot be run.
Error run_external(const Request& request, Error unknown) {
  if (request.command.find('/') != std::string::npos) return unknown;
  const Result<std::string> path = find_program(request.program + '-' + request.command);
  if (!path) return unknown;
  std::vector<char*> argv = {const_cast<char*>(path->c_str())};
  for (const std::string& argument : request.arguments) argv.push_back(const_cast<char*>(argument.c_str()));
  argv.push_back(nullptr);
  std::signal(SIGPIPE, SIG_DFL);
  std::signal(SIGXFSZ, SIG_DFL);
  ::execvp(argv.front(), argv.data());
  return system_error(errno, "cannot run {}", *path);
}

Result<int> carry_out(const Request& request, const Result<CommandInfo>& info, Console& console,
                      const std::vector<std::string>& command_line) {
  if (request.cache_folder == "") return usage_error("--buildid-dir needs a folder");
  if (request.cache_folder) ::setenv("PERF_BUILDID_DIR", request.cache_folder->c_str(), /*replace=*/1);
  if (request.command.empty()) {
    print_overview(console.out());
    return console.as_perf ? 1 : 0;
  }
  return info ? run_command(*info, request.arguments, console, command_line) : run_external(request, info.error());
}

int perfs_status(const Error& error, bool is_command) {
  if (!is_command) return 1;
  return error.exit_status == usage_error("").exit_status ? kPerfsUsageStatus : kPerfsFailureStatus;
}

int dispatch(const std::vector<std::string>& command_line) {
  const Request request = read_request(command_line);
  const auto info = find_command(request.command);
  const std::string program = info ? "sonde " + request.command : "sonde";
  prepare_for_sudden_endings(program);
  end_when_files_change();
  Console console(program);
  console.pager_allowed = request.pager_allowed;
  console.as_perf = request.program == "perf";
  Result<int> status = carry_out(request, info, console, command_line);
  // A verdict, such as diff's, stands even where nobody read the text.
  if (Status finished = console.finish(); status && !finished && (*status == 0 || finished.error().code != EPIPE))
    status = finished.take_error();
  if (status) return *status;
  if (status.error().code == EPIPE) return 0;  // the reader has all it wants
  console.report(status.error());
  return console.as_perf ? perfs_status(status.error(), info.ok()) : status.error().exit_status;
}

}  // namespace
}  // namespace sonde::cmd

int main(int argc, char** argv) {
  // Failed writes come back as errors, so that every destructor still runs.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  const int status = sonde::cmd::dispatch({argv, argv + argc});
  if (status > sonde::kDieOfSignal) sonde::die_of_signal(status - sonde::kDieOfSignal);
  return status;
}
