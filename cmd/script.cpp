#include <algorithm>

#include "sonde/base/replaced_file.h"
#include "sonde/report/header.h"
#include "sonde/script/python.h"
#include "sonde/script/script_text.h"
#include "sonde/script/user_scripts.h"
#include "sonde/stat/stored_counts.h"
#include "support/analyses.h"
#include "support/command.h"
#include "support/input.h"
#include "support/perfs_views.h"

namespace sonde::cmd {
namespace {

class Script : public Command {
 public:
  void declare(OptionTable& options) override {
    input_.declare_path(options, "a recording, a bundle or a folder; several are printed in turn");
    options.value({'F', "fields", "LIST", "what to print: comm,tid,time,ip,sym... or +pid,-period"},
                  [this](std::string_view text) { return add_fields(text); });
    options.repeatable();
    options.flag({0, "ns", "", "print times to the nanosecond"}, style_.nanoseconds);
    options.flag({0, "reltime", "", "print times from the first sample"}, style_.relative_time);
    options.flag({0, "deltatime", "", "print times from the sample before"}, style_.delta_time);
    options.flag({'G', "hide-call-graph", "", "print no stacks"}, style_.hide_stacks);
    options.flag({0, "full-source-path", "", "print whole paths with srcline"}, style_.full_source_path);
    options.flag({0, "show-task-events", "", "print forks, exits and renames too"}, style_.show_tasks);
    options.flag({0, "show-mmap-events", "", "print mappings too"}, style_.show_maps);
    options.flag({0, "show-switch-events", "", "print context switches too"}, style_.show_switches);
    options.flag({0, "show-lost-events", "", "print where records were lost"}, style_.show_lost);
    options.flag({0, "show-cgroup-events", "", "print cgroups too"}, style_.show_cgroups);
    options.flag({0, "show-namespace-events", "", "print namespaces too"}, style_.show_namespaces);
    options.flag({0, "show-bpf-events", "", "print the loading of BPF programs too"}, style_.show_programs);
    options.list({0, "stop-bt", "SYMBOL,...", "end each stack at the first of these functions"}, style_.last_frames,
                 ',');
    options.flag({'D', "dump-raw-trace", "", "print every record, as bytes and by field"}, dumps_);
    options.flag({0, "dump-unsorted-raw-trace", "", "the same, in the order of the file"}, dumps_unsorted_);
    options.flag({'I', "show-info", "", "add the machine's topology to the header"}, topology_);
    options.flag({0, "header", "", "print what the file says about the recording first"}, header_);
    options.flag({0, "header-only", "", "print only that"}, header_only_);
    options.text({'s', "script", "FILE", "run a Python script written for perf"}, python_script_);
    options.text({'g', "gen-script", "python", "write perf-script.py, a starter script for the recording's events"},
                 starter_language_);
    options.flag({'l', "list", "", "list the built-in analyses and your own scripts"}, list_);
    input_.declare_filters(options, "cSC");
    input_.declare_symbols(options);
    input_.declare_runtime_frames(options);
    options.parsed({'k', "", "FILE", "the same as --vmlinux"}, input_.replay.search.vmlinux, existing_elf);
    input_.declare_switches(options);
    declare_needless_for_reading(options);
    options.lacks(
        "-a --all-cpus -d --debug-mode -L --Latency --addr-range --call-ret-trace --call-trace --dlarg --dlfilter "
        "--graph-function --guest-code "
        "--guestkallsyms --guestmodules --guestmount --guestvmlinux --insn-trace --list-dlfilters --max-blocks "
        "--per-event-dump --show-kernel-path "
        "--show-round-events --show-text-poke-events --stitch-lbr --xed");
  }

  Result<int> run(Invocation& invocation) override {
    Console& console = invocation.console;
    console.show(overridden_fields_);
    if (list_) {
      script::list_analyses(console.out());
      return 0;
    }
    if (dumps_ || dumps_unsorted_) {
      SONDE_TRY(invocation.refuse_operands());
      const DumpStyle style{.is_sorted = !dumps_unsorted_, .has_counts = false};
      SONDE_TRY(input_.dump(SONDE_TRY(chosen_inputs(input_.paths, console)), style, console));
      return 0;
    }
    if (!starter_language_.empty()) return write_starter_script(invocation);
    if (python_script_.empty() && !invocation.operands.empty()) SONDE_TRY(take_script_from(invocation.operands));
    if (!python_script_.empty()) return run_python(invocation);
    if (names_perfs_view(invocation.operands)) return run_perfs_view(invocation, input_.paths);
    if (!invocation.operands.empty()) return run_analysis(invocation, input_);
    input_.replay.wait_reasons = false;  // perf's text has no such frames; the misc field tells them apart
    return print_inputs(SONDE_TRY(chosen_inputs(input_.paths, console)), console);
  }

 private:
  // As in perf, a list without signs replaces all that was said of its kind of event.
  Status add_fields(std::string_view text) {
    const std::string_view kind = text.substr(0, text.find(':') + 1);
    if (text.find_first_of("+-") == std::string_view::npos)
      for (const std::string& earlier : field_lists_)
        if (earlier.starts_with(kind) && earlier != text)
          overridden_fields_.push_back(
              {fmt::format("-F {} replaces -F {}", text, earlier), "put the fields in one list, or write +FIELD"});
    field_lists_.emplace_back(text);
    return style_.fields.parse(text);
  }

  // A user's own script is run by name, as `script NAME` or `script report NAME`, with -i anywhere after it.
  Status take_script_from(std::vector<std::string>& operands) {
    const auto name = operands.begin() + (operands[0] == "report" && operands.size() > 1);
    if (script::find_user_script(*name).empty() && !(name->ends_with(".py") && path_exists(*name))) return {};
    python_script_ = *name;
    operands.erase(operands.begin(), name + 1);
    for (auto input = std::find(operands.begin(), operands.end(), "-i"); input != operands.end();
         input = std::find(operands.begin(), operands.end(), "-i")) {
      if (input + 1 == operands.end()) return usage_error("-i needs a value");
      input_.paths.push_back(input[1]);
      operands.erase(input, input + 2);
    }
    return {};
  }

  Result<int> run_python(Invocation& invocation) {
    for (const std::string_view prefix : {"python:", "py:"})
      if (python_script_.starts_with(prefix)) python_script_.erase(0, prefix.size());
    if (python_script_.ends_with(".pl"))
      return usage_error("sonde does not run Perl scripts").with_hint("stock perf can, on the same file");
    const std::string path = path_exists(python_script_) ? python_script_ : script::find_user_script(python_script_);
    if (path.empty())
      return fail("cannot find the script {}", python_script_).with_hint("'sonde script -l' lists your scripts");
    std::vector<std::string> arguments = invocation.operands;
    arguments.insert(arguments.begin(), path);
    const auto recording = SONDE_TRY(input_.open(invocation.console));
    const int status = SONDE_TRY(script::run_python_script(arguments, *recording, input_.wants_inlined(*recording)));
    replay::print_notices(invocation.console, replay::shortcomings(*recording));
    explain_empty_replay(recording->replay(), invocation.console);
    return status;
  }

  Result<int> write_starter_script(Invocation& invocation) const {
    constexpr const char* kName = "perf-script.py";
    SONDE_TRY(invocation.refuse_operands());
    if (starter_language_ != "python" && starter_language_ != "py")
      return usage_error("sonde writes no '{}' scripts", starter_language_).with_hint("write -g python");
    const auto recording = SONDE_TRY(input_.open(invocation.console));
    const std::string source = script::starter_script(recording->replay());
    // One that differs has probably been edited.
    const Result<std::string> earlier = read_file(kName);
    const bool keeps = earlier && !earlier->empty() && *earlier != source;
    SONDE_TRY(
        replace_file(kName, source, keeps ? ReplacedFile::Previous::kKeepAsOld : ReplacedFile::Previous::kOverwrite));
    if (keeps) invocation.console.note("the earlier perf-script.py is now perf-script.py.old");
    invocation.console.note("generated Python script: perf-script.py");
    return 0;
  }

  Result<int> print_inputs(const std::vector<std::string>& files, Console& console) {
    std::unique_ptr<replay::Recording> recording;
    std::vector<Notice> notices;
    uint64_t samples = 0;
    bool has_counts = false;
    for (const std::string& file : files) {
      const bool is_first = !recording;
      recording = SONDE_TRY(input_.open(file));
      if (counting::has_stored_counts(recording->reader()) && !header_only_) {
        SONDE_TRY(counting::print_stored_readings(recording->reader(), console.out()));
        has_counts = true;
        continue;
      }
      SONDE_TRY(style_.fields.check(recording->metadata(), console.as_perf));
      if (is_first) console.start_pager();
      if (header_ || header_only_) report::print_header(*recording, console.out(), topology_);
      if (header_only_) continue;
      style_.inlined = input_.wants_inlined(*recording);
      const script::Printed printed =
          SONDE_TRY(script::print_samples(*recording, style_, console.out(), !console.out_is_terminal()));
      if (console.out().failed()) break;
      samples += printed.samples;
      std::vector<Notice> own = replay::shortcomings(*recording);
      replay::add_unnamed_code(printed.unnamed_code, own);
      for (Notice& notice : own) {
        if (files.size() > 1 && !notice.message.starts_with(file)) notice.message.insert(0, file + ": ");
        notices.push_back(std::move(notice));
      }
    }
    SONDE_TRY(console.finish());
    replay::print_notices(console, notices);
    if (samples == 0 && !header_only_ && !has_counts) SONDE_TRY(replay::explain_no_samples(*recording, console));
    return 0;
  }

  InputOptions input_;
  script::ScriptStyle style_;
  std::vector<std::string> field_lists_;
  std::vector<Notice> overridden_fields_;
  std::string python_script_, starter_language_;
  bool header_ = false, header_only_ = false, list_ = false;
  bool dumps_ = false, dumps_unsorted_ = false, topology_ = false;
};

}  // namespace

CommandInfo script_command() {
  return {"script", "Print a recording's samples, or run an analysis or a Python script on them",
          "[-i FILE]... [OPTIONS]\n"
          "[-i FILE] -s SCRIPT.py [ARGS]\n"
          "record ANALYSIS [RECORD OPTIONS] [-- COMMAND]\n"
          "report ANALYSIS [ARGS] [-i FILE]\n"
          "ANALYSIS [ARGS] [-- COMMAND]",
          create<Script>};
}

}  // namespace sonde::cmd
