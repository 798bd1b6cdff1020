// What a subcommand is. Each cmd/NAME.cpp defines `CommandInfo NAME_command()`, and the build finds it by name.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sonde/base/console.h"
#include "sonde/base/options.h"
#include "sonde/base/result.h"
#include "sonde/base/settings.h"

namespace sonde::cmd {

struct Invocation {
  Console& console;
  std::vector<std::string> operands;
  std::optional<size_t> separator;        // how many operands stood before "--"
  std::vector<std::string> command_line;  // all of argv

  // For commands that take none.
  Status refuse_operands() const;
};

class Command {
 public:
  virtual ~Command() = default;
  // Binds options to members. The dispatcher adds -h, -q, -v and --no-pager where the command leaves them free.
  virtual void declare(OptionTable& options) = 0;
  // Binds keys of the config files to members, as defaults for the options.
  virtual void declare_settings(SettingTable& /*settings*/) {}
  // Returns the exit status.
  virtual Result<int> run(Invocation& invocation) = 0;
};

struct CommandInfo {
  std::string_view name;
  std::string_view summary;  // empty for a command that the overview leaves out
  std::string_view usage;    // a line per form, each without "sonde NAME "
  std::unique_ptr<Command> (*create)();
};

template <typename T>
std::unique_ptr<Command> create() {
  return std::make_unique<T>();
}

constexpr std::string_view kCacheFolderKey = "buildid.dir";
// perf's exit statuses, for its help and its usage errors, and for any other failure.
constexpr int kPerfsUsageStatus = 129, kPerfsFailureStatus = 255;

std::string_view version();
std::vector<CommandInfo> all_commands();
// Suggests near names, and says so where the name is one of perf's that sonde lacks.
Result<CommandInfo> find_command(std::string_view name);
OptionTable options_of(Command& command, Console& console);
// Shows the parser's warnings.
Result<OptionTable::Parsed> parse_options(const OptionTable& options, std::span<const std::string> arguments,
                                          const Console& console);
// Reads the settings and the arguments, and runs it.
Result<int> run_command(const CommandInfo& info, std::span<const std::string> arguments, Console& console,
                        const std::vector<std::string>& command_line);
// For a key of perf's that is true or false, where sonde has only one way.
SettingTable::Handler only_as(bool value);
void print_overview(Output& out);
void print_help(const CommandInfo& info, const OptionTable& options, Output& out);

// perf takes the first three letters, or more, of most verbs such as "record".
inline bool abbreviates(std::string_view word, std::string_view verb) {
  constexpr size_t kShortest = 3;
  return word.size() >= kShortest && verb.starts_with(word);
}

}  // namespace sonde::cmd
