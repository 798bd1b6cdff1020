#include "support/command.h"

#include <algorithm>

#include "sonde/base/text.h"

namespace sonde::cmd {

#define SONDE_COMMAND(name) CommandInfo name##_command();
#include "command_table.inc"
#undef SONDE_COMMAND

std::vector<CommandInfo> all_commands() {
  return {
#define SONDE_COMMAND(name) name##_command(),
#include "command_table.inc"
#undef SONDE_COMMAND
  };
}

std::string_view version() { return SONDE_VERSION; }

Status Invocation::refuse_operands() const {
  if (operands.empty()) return {};
  return usage_error("unexpected argument '{}'", operands[0])
      .with_hint(path_exists(operands[0]) ? "name an input file with -i" : "-h shows the usage");
}

Result<CommandInfo> find_command(std::string_view name) {
  std::vector<std::string> names;
  for (const CommandInfo& info : all_commands()) {
    if (info.name == name) return info;
    names.emplace_back(info.name);
  }
  const auto perf_only = split("bench c2c check daemon data iostat kallsyms kmem kvm kwork mem test timechart", ' ');
  if (std::find(perf_only.begin(), perf_only.end(), name) != perf_only.end())
    return usage_error("sonde does not support perf's subcommand '{}'", name)
        .with_hint("stock perf can run it, and reads sonde's recordings");
  return usage_error("'{}' is not a sonde command", name).with_hint(suggest(name, names, "'sonde help' lists them"));
}

OptionTable options_of(Command& command, Console& console) {
  OptionTable options;
  command.declare(options);
  const auto free_letter = [&](char letter) {
    const auto& all = options.options();
    return std::any_of(all.begin(), all.end(), [&](const Option& o) { return o.name.letter == letter; }) ? '\0'
                                                                                                         : letter;
  };
  options.flag({free_letter('q'), "quiet", "", "print no notes"}, console.quiet);
  options.counter({free_letter('v'), "verbose", "", "say more about what is being done"}, console.verbosity);
  options.action({0, "no-pager", "", "do not page the output"}, [&console] { console.pager_allowed = false; });
  return options;
}

Result<OptionTable::Parsed> parse_options(const OptionTable& options, std::span<const std::string> arguments,
                                          const Console& console) {
  OptionTable::Parsed parsed = SONDE_TRY(options.parse(arguments));
  console.show(parsed.warnings);
  return parsed;
}

SettingTable::Handler only_as(bool value) {
  return [value](std::string_view text) -> Status {
    return SONDE_TRY(SettingTable::parse_truth(text)) == value ? Status() : fail("in sonde it is always {}", value);
  };
}

Result<int> run_command(const CommandInfo& info, std::span<const std::string> arguments, Console& console,
                        const std::vector<std::string>& command_line) {
  Result<Config> config = load_config();
  // As in perf, the variable has the last word. A command looks at it as it is created.
  if (config && config->contains(kCacheFolderKey))
    ::setenv("PERF_BUILDID_DIR", config->find(kCacheFolderKey)->second.value.c_str(), /*replace=*/0);
  const std::unique_ptr<Command> command = info.create();
  SettingTable settings;
  command->declare_settings(settings);
  std::vector<Notice> warnings;
  if (config) warnings = settings.apply(*config);
  if (!config && !settings.empty())
    warnings = {{"no settings are used: " + config.error().message, config.error().hint}};
  const OptionTable options = options_of(*command, console);
  OptionTable::Parsed parsed = SONDE_TRY(parse_options(options, arguments, console));
  if (parsed.wants_help) {
    print_help(info, options, console.out());
    return console.as_perf && std::ranges::count(arguments, "--help") == 0 ? kPerfsUsageStatus : 0;
  }
  console.show(warnings);
  Invocation invocation{console, std::move(parsed.operands), parsed.separator, command_line};
  return command->run(invocation);
}

void print_overview(Output& out) {
  out.write("usage: sonde [--version] [--no-pager] [--buildid-dir DIR] COMMAND [ARGS]\n\nCommands:\n");
  for (const CommandInfo& info : all_commands())
    if (!info.summary.empty()) out.print("  {:<15}{}\n", info.name, info.summary);
  out.write("\nStart with 'sonde record -g -- ./app', then 'sonde report'. 'sonde help COMMAND' lists its options.\n");
}

void print_help(const CommandInfo& info, const OptionTable& options, Output& out) {
  std::string_view lead = "usage:";
  for (const std::string_view form : split(info.usage, '\n')) {
    out.print("{} sonde {} {}\n", lead, info.name, form);
    lead = "   or:";
  }
  out.print("\n{}\n\n{}", info.summary, options.help());
}

}  // namespace sonde::cmd
