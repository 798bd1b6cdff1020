#include "support/perfs_views.h"

#include <algorithm>

namespace sonde::cmd {
namespace {

using Words = std::vector<std::string>;

bool is_script_verb(std::string_view word) { return word == "record" || word == "report"; }

Result<int> run_named(std::string_view command, const Words& arguments, const Invocation& invocation) {
  return run_command(SONDE_TRY(find_command(command)), arguments, invocation.console, invocation.command_line);
}

Result<int> record_for_view(std::span<const std::string> arguments, const Invocation& invocation) {
  Words words = {"-g", "-o", "perf.data"};
  if (std::ranges::count(arguments, "-o") > 0) words = {"-g"};
  words.insert(words.end(), arguments.begin(), arguments.end());
  return run_named("record", words, invocation);
}

Result<int> show_view(std::string_view view, std::span<const std::string> arguments, Words inputs,
                      const Invocation& invocation) {
  const bool is_gecko = view == "gecko";
  std::string output = is_gecko ? "gecko_profile.json" : "flamegraph.html";
  OptionTable options;
  options.list({'i', "input", "FILE", "the recording"}, inputs);
  if (is_gecko) {
    options.text({0, "save-only", "FILE", "where to write (default: gecko_profile.json)"}, output);
    options.lacks("--user-color --kernel-color");
  } else {
    options.text({'o', "output", "FILE", "where to write (default: flamegraph.html)"}, output);
    options.needless({0, "allow-download", "", "no effect: the page needs no template"});
    options.lacks("-f --format --template --colorscheme");
  }
  // perf's own manual has a "--" before the script's arguments.
  if (!arguments.empty() && arguments.front() == "--") arguments = arguments.subspan(1);
  const OptionTable::Parsed parsed = SONDE_TRY(parse_options(options, arguments, invocation.console));
  if (parsed.wants_help) {
    invocation.console.out().print("usage: sonde script report {} [OPTIONS]\n\n{}", view, options.help());
    return 0;
  }
  SONDE_TRY(Invocation{invocation.console, parsed.operands}.refuse_operands());
  Words words = {"-o", output};
  for (const std::string& input : inputs) words.insert(words.end(), {"-i", input});
  if (is_gecko) words.insert(words.end(), {"--to", "firefox"});
  return run_named(is_gecko ? "convert" : "flamegraph", words, invocation);
}

}  // namespace

bool names_perfs_view(const std::vector<std::string>& operands) {
  const size_t name = !operands.empty() && is_script_verb(operands.front()) ? 1 : 0;
  return name < operands.size() && (operands[name] == "flamegraph" || operands[name] == "gecko");
}

Result<int> run_perfs_view(Invocation& invocation, const std::vector<std::string>& inputs) {
  const std::span<const std::string> words = invocation.operands;
  if (words[0] == "record") return record_for_view(words.subspan(2), invocation);
  if (words[0] == "report") return show_view(words[1], words.subspan(2), inputs, invocation);
  const int status = SONDE_TRY(record_for_view(words.subspan(1), invocation));
  SONDE_TRY(show_view(words[0], {}, {"perf.data"}, invocation));
  return status;
}

}  // namespace sonde::cmd
