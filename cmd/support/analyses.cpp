#include "support/analyses.h"

#include <unistd.h>

#include <algorithm>

#include "sonde/base/escape.h"
#include "sonde/script/analysis.h"
#include "support/record_filerw.h"

namespace sonde::cmd {
namespace {

using Arguments = std::span<const std::string>;

// The one analysis whose events come from a BPF program, and so has a recorder of its own.
constexpr std::string_view kFilerw = "filerw";

std::string user_script_folder() {
  const std::string config = environment("XDG_CONFIG_HOME");
  return (config.empty() ? environment("HOME") + "/.config" : config) + "/sonde/scripts";
}

// Its first comment or docstring line.
std::string script_summary(const std::string& path) {
  const std::string source = read_file(path).value_or("");
  for (std::string_view line : split(source, '\n')) {
    if (line.starts_with("#!") || line.find_first_of("#\"") != 0) continue;
    line.remove_prefix(std::min(line.find_first_not_of("#\" "), line.size()));
    if (!line.empty()) return printable(line.substr(0, line.find("\"\"\"")));
  }
  return "";
}

Result<script::AnalysisInfo> find_analysis(std::string_view name) {
  std::vector<std::string> names;
  for (const script::AnalysisInfo& info : script::all_analyses()) {
    if (info.name == name) return info;
    names.emplace_back(info.name);
  }
  return usage_error("there is no analysis named '{}'", name)
      .with_hint(path_exists(std::string(name)) ? "name a recording with -i, or a Python script with -s"
                                                : suggest(name, names, "'sonde script -l' lists them"));
}

// With neither a command nor a target, record takes the whole system.
Result<int> record_for(const script::AnalysisInfo& info, Arguments arguments, Invocation& invocation) {
  std::vector<std::string> all;
  for (const std::string_view word : split(info.record_arguments, ' ')) all.emplace_back(word);
  all.insert(all.end(), arguments.begin(), arguments.end());
  const CommandInfo recorder = info.name == kFilerw ? record_filerw_command() : SONDE_TRY(find_command("record"));
  return run_command(recorder, all, invocation.console, invocation.command_line);
}

Status analyse(script::Analysis& analysis, const InputOptions& input, bool wants_stacks, Console& console) {
  const auto recording = SONDE_TRY(input.open());
  SONDE_TRY(analysis.begin(recording->replay()));
  if (wants_stacks && !recording->replay().has_stacks(0))
    return fail("this recording has no stacks").with_hint("record with -g");
  SONDE_TRY(recording->play(analysis));
  console.start_pager();
  SONDE_TRY(analysis.print(console.out()));
  SONDE_TRY(console.finish());
  print_notices(console, shortcomings(*recording, nullptr));
  return {};
}

// Holds a live analysis's recording, which nobody wants afterwards.
class ScratchRecording {
 public:
  ScratchRecording() : folder_(temporary_directory() + "/sonde-XXXXXX"), made_(::mkdtemp(folder_.data())) {}
  ScratchRecording(const ScratchRecording&) = delete;
  ~ScratchRecording() {
    if (!made_) return;
    ::unlink(path().c_str());
    ::rmdir(folder_.c_str());
  }
  std::string path() const { return folder_ + "/perf.data"; }  // creating it fails where the folder could not be made

 private:
  std::string folder_;
  bool made_;
};

// Passes the options that choose what to trace on to record.
void declare_targets(OptionTable& options, std::vector<std::string>& forwarded) {
  options.action({'a', "all-cpus", "", "trace the whole system (the default with no command)"},
                 [&] { forwarded.emplace_back("-a"); });
  for (const OptionName& name :
       {OptionName{'p', "pid", "LIST", "trace these processes"}, OptionName{'C', "cpu", "LIST", "trace these CPUs"},
        OptionName{'u', "uid", "USER", "trace this user's processes"},
        OptionName{'G', "cgroup", "NAME", "trace this cgroup"},
        OptionName{'m', "mmap-pages", "SIZE", "the size of each ring"},
        OptionName{0, "duration", "TIME", "stop after this long"}})
    options.value(name, [&forwarded, word = name.word](std::string_view text) {
      return forwarded.push_back(fmt::format("--{}={}", word, text)), Status();
    });
}

Result<int> report_or_run_live(const script::AnalysisInfo& info, bool live, Arguments arguments, Invocation& invocation,
                               InputOptions& input) {
  const std::unique_ptr<script::Analysis> analysis = info.create();
  std::vector<std::string> recording_arguments;
  OptionTable options;
  options.allow_options_after_operands();
  analysis->declare(options);
  input.declare_path(options);
  if (live)
    declare_targets(options, recording_arguments);
  else
    input.declare_filters(options, "");
  bool wants_stacks = false;
  if (info.name == kFilerw) options.flag({'g', "", "", "show the stacks that made the calls"}, wants_stacks);
  if (info.name == kFilerw && live)
    options.action({0, "all-files", "", "also pipes, sockets, terminals and devices"},
                   [&] { recording_arguments.emplace_back("--all-files"); });
  input.declare_symbols(options);
  OptionTable::Parsed parsed = SONDE_TRY(options.parse(arguments));
  if (parsed.wants_help) {
    invocation.console.out().print("usage: sonde script {}{} {} [OPTIONS]{}\n\n{}\n\n{}", live ? "" : "report ",
                                   info.name, info.operands, live ? " [-- COMMAND]" : "", info.summary, options.help());
    return 0;
  }
  const auto command =
      parsed.operands.begin() +
      static_cast<ptrdiff_t>(live ? parsed.separator.value_or(parsed.operands.size()) : parsed.operands.size());
  SONDE_TRY(analysis->take_operands({parsed.operands.begin(), command}));

  int status = 0;
  std::optional<ScratchRecording> scratch;
  if (live && input.path.empty()) {
    input.path = scratch.emplace().path();
    if (wants_stacks) recording_arguments.emplace_back("-g");
    if (command == parsed.operands.end() && ::isatty(STDERR_FILENO))
      invocation.console.note("tracing; Ctrl-C stops and prints");
    recording_arguments.insert(recording_arguments.end(), {"-q", "-o", input.path, "--"});
    recording_arguments.insert(recording_arguments.end(), command, parsed.operands.end());
    status = SONDE_TRY(record_for(info, recording_arguments, invocation));
  } else if (command != parsed.operands.end() || !recording_arguments.empty()) {
    return usage_error("-i names a recording, so there is nothing to trace").with_hint("drop either -i or the target");
  }
  SONDE_TRY(analyse(*analysis, input, wants_stacks, invocation.console));
  return status;
}

}  // namespace

std::string find_user_script(std::string_view name) {
  const std::string path = fmt::format("{}/{}{}", user_script_folder(), name, name.ends_with(".py") ? "" : ".py");
  return path_exists(path) ? path : "";
}

void list_analyses(Output& out) {
  out.write("Built-in analyses:\n");
  for (const script::AnalysisInfo& info : script::all_analyses())
    out.print("  {:<36} {}\n", fmt::format("{} {}", info.name, info.operands), info.summary);
  const std::string folder = user_script_folder();
  out.print("\nYour Python scripts, in {}:\n", printable(folder));
  for (const std::string& name : list_directory(folder).value_or({}))
    if (name.ends_with(".py"))
      out.print("  {:<36} {}\n", printable(name.substr(0, name.size() - 3)),
                script_summary(fmt::format("{}/{}", folder, name)));
}

Result<int> run_analysis(Invocation& invocation, InputOptions input) {
  Arguments words(invocation.operands);
  const std::string_view verb = words[0] == "record" || words[0] == "report" ? std::string_view(words[0]) : "";
  words = words.subspan(!verb.empty());
  if (words.empty())
    return usage_error("'{}' needs the name of an analysis", verb).with_hint("'sonde script -l' lists them");
  const script::AnalysisInfo info = SONDE_TRY(find_analysis(words[0]));
  if (verb == "record") return record_for(info, words.subspan(1), invocation);
  return report_or_run_live(info, verb.empty(), words.subspan(1), invocation, input);
}

}  // namespace sonde::cmd
