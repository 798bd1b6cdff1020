// Finds the subcommand, runs it, and turns its result into an exit status.
#include <cerrno>
#include <csignal>

#include "sonde/base/ending.h"
#include "sonde/base/file.h"
#include "sonde/base/file_watch.h"
#include "support/command.h"

namespace sonde::cmd {
namespace {

struct Request {
  std::string command = "help";
  std::vector<std::string> arguments;
  bool pager_allowed = true;
};

Request read_request(const std::vector<std::string>& command_line) {
  Request request;
  if (command_line.empty()) return request;
  const std::string_view program = base_name(command_line.front());
  auto word = command_line.begin() + 1;
  if (program == "tracebox" || program == "perfetto") {
    request.command = "perfetto";
  } else {
    for (; word != command_line.end() && *word == "--no-pager"; ++word) request.pager_allowed = false;
    if (word == command_line.end()) return request;
    request.command = *word;
    ++word;
    if (request.command == "-h" || request.command == "--help") request.command = "help";
    if (request.command == "-v" || request.command == "--version") request.command = "version";
  }
  request.arguments.assign(word, command_line.end());
  return request;
}

Result<int> parse_and_run(const CommandInfo& info, const Request& request, Console& console,
                          const std::vector<std::string>& command_line) {
  const std::unique_ptr<Command> command = info.create();
  const OptionTable options = options_of(*command, console);
  OptionTable::Parsed parsed = SONDE_TRY(parse_options(options, request.arguments, console));
  if (parsed.wants_help) {
    print_help(info, options, console.out());
    return 0;
  }
  Invocation invocation{console, std::move(parsed.operands), parsed.separator, command_line};
  return command->run(invocation);
}

int dispatch(const std::vector<std::string>& command_line) {
  const Request request = read_request(command_line);
  const auto info = find_command(request.command);
  const std::string program = info ? "sonde " + request.command : "sonde";
  prepare_for_sudden_endings(program);
  end_when_files_change();
  Console console(program);
  console.pager_allowed = request.pager_allowed;
  Result<int> status = info ? parse_and_run(*info, request, console, command_line) : info.error();
  // A verdict, such as diff's, stands even where nobody read the text.
  if (Status finished = console.finish(); status && !finished && (*status == 0 || finished.error().code != EPIPE))
    status = finished.take_error();
  if (status) return *status;
  if (status.error().code == EPIPE) return 0;  // the reader has all it wants
  console.report(status.error());
  return status.error().exit_status;
}

}  // namespace
}  // namespace sonde::cmd

int main(int argc, char** argv) {
  // Failed writes come back as errors, so that every destructor still runs.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  return sonde::cmd::dispatch({argv, argv + argc});
}
