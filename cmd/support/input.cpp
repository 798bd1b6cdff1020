#include "support/input.h"

#include <unistd.h>

#include <cstdlib>

#include "sonde/base/captured_file.h"
#include "sonde/base/replaced_file.h"
#include "sonde/base/settings.h"
#include "sonde/base/text_input.h"
#include "sonde/profile/filter_check.h"
#include "sonde/report/header.h"
#include "sonde/script/dump.h"
#include "sonde/symbols/build_id_cache.h"
#include "sonde/symbols/elf_file.h"

namespace sonde::cmd {
namespace {

// perf's lists take "file://PATH" for a file with an entry on each line.
Status append_names(std::string_view text, std::vector<std::string>& names) {
  constexpr std::string_view kFilePrefix = "file://";
  const size_t earlier = names.size();
  for (const std::string_view name : split(text, ',')) {
    if (!name.starts_with(kFilePrefix)) {
      names.emplace_back(name);
      continue;
    }
    const std::string content = SONDE_TRY(read_text_file(std::string(name.substr(kFilePrefix.size()))));
    for (const std::string_view line : split(content, '\n'))
      if (!trim(line).empty()) names.emplace_back(trim(line));
  }
  if (names.size() == earlier) return fail("the list is empty, and would let everything through");
  return {};
}

Result<std::string> existing_path(std::string_view text) {
  std::string path(text);
  if (::access(path.c_str(), R_OK) != 0) return system_error(errno, "cannot read {}", path).with_hint("check the path");
  return path;
}

Result<std::string> clock_time(std::string_view text) {
  if (trim(text).empty()) return fail("the time is empty");
  SONDE_TRY(parse_clock_range(text, "", wall_nanos()));
  return std::string(text);
}

// As people write them: a unit without its kind, and a container by the start of its id.
std::string pattern_for(std::string_view key, std::string_view name) {
  if (key == profile::kContainerLabel && !name.ends_with('*')) return fmt::format("{}*", name);
  const bool lacks_kind = key == profile::kUnitLabel && name.find_first_of(".*") == std::string_view::npos;
  return fmt::format("{}{}", name, lacks_kind ? ".service" : "");
}

}  // namespace

Result<std::string> existing_elf(std::string_view text) {
  SONDE_TRY(symbols::ElfFile::open(std::string(text)));
  return std::string(text);
}

void explain_empty_replay(const replay::Replay& replay, const Console& console) {
  if (replay.samples_consumed() == 0 && replay.options().filter.selects_any())
    console.show(profile::no_sample_passes());
}

Status refuse_to_overwrite(const std::string& input, const std::string& output) {
  const std::string source = input == "-" ? "/dev/stdin" : input;
  if (is_same_file(source, output + ".old") && holds_capture(output))
    return usage_error("keeping the present {} as {}.old would destroy the input", output, output)
        .with_hint("give -o another name");
  if (!is_same_file(source, output)) return {};
  return usage_error("{} is the input too, and writing it would destroy the recording", output)
      .with_hint("give -o another name");
}

void declare_selection(OptionTable& options, agent::Selection& selection, std::string_view prefix,
                       std::string_view whose) {
  const auto name = [&](std::string_view word, std::string value, std::string_view help) {
    return OptionName{0, fmt::format("{}{}", prefix, word), std::move(value), fmt::format("{}, {}", whose, help)};
  };
  options.parsed(name("since", "TIME", "only from this time, as in 02:10 or '1h ago'"), selection.since, clock_time);
  options.newcomer();
  options.parsed(name("until", "TIME", "only up to this time"), selection.until, clock_time);
  options.newcomer();
  options.value(name("label", "KEY=PATTERN", "only samples with this label; may be repeated"),
                [&selection](std::string_view text) -> Status {
                  std::string_view pattern = text;
                  const std::string_view key = profile::usual_label_key(take_until(pattern, '='));
                  if (key.empty() || text.find('=') == std::string_view::npos)
                    return fail("'{}' is not KEY=PATTERN", text);
                  selection.labels.push_back({std::string(key), std::string(pattern)});
                  return {};
                });
  options.repeatable();
  options.newcomer();
}

void declare_colour(OptionTable& options, std::optional<bool>& colour) {
  options.optional_value({0, "stdio-color", "always|never|auto", "whether to colour text (default: on a terminal)"},
                         [&colour](std::optional<std::string_view> text) -> Status {
                           colour.reset();
                           if (text != "auto")
                             colour = text != "never" && (text.value_or("always") == "always" ||
                                                          SONDE_TRY(SettingTable::parse_truth(*text)));
                           return {};
                         });
}

void declare_needless_for_reading(OptionTable& options) {
  options.needless({0, "no-itrace", "", "decode no processor trace (sonde never does)"});
  options.lacks("--itrace --addr2line");
}

InputOptions::InputOptions() { replay.search.cache = symbols::default_cache_directory(); }

void InputOptions::declare_path(OptionTable& options, std::string_view what) {
  options.list({'i', "input", "FILE", fmt::format("{}; - is standard input (default: perf.data)", what)}, paths);
  options.action({'f', "force", "", "for perf's sake; sonde reads any file that it may"}, [] {});
}

void InputOptions::declare_symbols(OptionTable& options) {
  symbols::SearchOptions& search = replay.search;
  options.parsed({0, "symfs", "DIR", "look for programs and debug files under this folder"}, search.symfs,
                 existing_path);
  options.parsed({0, "kallsyms", "FILE", "take kernel symbols from this copy of /proc/kallsyms"}, search.kallsyms,
                 existing_path);
  options.parsed({0, "vmlinux", "FILE", "take kernel symbols and lines from this file"}, search.vmlinux, existing_elf);
  options.parsed({0, "elf", "FILE", "name addresses from this file where the recording has no mappings"}, search.elf,
                 existing_elf);
  options.attached_value(
      {0, "debuginfod", "URLS", "download missing files (default: from DEBUGINFOD_URLS)"},
      [&search](std::optional<std::string_view> urls) -> Status {
        search.debuginfod = true;
        search.debuginfod_urls = urls ? std::string(*urls) : environment("DEBUGINFOD_URLS");
        if (!search.debuginfod_urls.empty()) return {};
        return fail("no server is named").with_hint("write --debuginfod=URL, or set DEBUGINFOD_URLS");
      });
  options.flag({0, "demangle", "", "show C++, Rust and OCaml names as in the source (the default)"}, search.demangle);
  options.flag({0, "inline", "", "show inlined calls (the default for dwarf recordings)"}, inlined);
  options.needless({0, "demangle-kernel", "", "the same for the kernel's (always, unless --no-demangle)"});
  options.needless({0, "ignore-vmlinux", "", "look for no vmlinux (sonde reads one only with --vmlinux)"});
  options.number({0, "max-stack", "N", "keep the innermost N frames of each stack"}, replay.max_stack);
}

void InputOptions::declare_runtime_frames(OptionTable& options) {
  const auto choose = [this](replay::RuntimeFrames shown) { return [this, shown] { replay.runtime_frames = shown; }; };
  options.action({0, "hide-interpreter", "", "drop a runtime's own C frames from stacks of Python, Java or JavaScript"},
                 choose(replay::RuntimeFrames::kWithoutInterpreter));
  options.action({0, "native-only", "", "leave out the frames of those languages, as perf does"},
                 choose(replay::RuntimeFrames::kNone));
}

void InputOptions::declare_filters(OptionTable& options, std::string_view letters) {
  const auto letter = [&](char wanted) { return letters.find(wanted) == std::string_view::npos ? '\0' : wanted; };
  const auto declare_names = [&](const OptionName& name, std::vector<std::string>& list) {
    options.value(name, [&list](std::string_view text) { return append_names(text, list); });
    options.repeatable();
  };
  replay::Filter& filter = replay.filter;
  declare_names({letter('c'), "comms", "LIST", "only these commands"}, filter.comms);
  declare_names({letter('d'), "dsos", "LIST", "only these programs and libraries"}, filter.objects);
  declare_names({letter('S'), "symbols", "LIST", "only these functions"}, filter.symbols);
  options.ids({0, "pid", "LIST", "only these processes"}, filter.pids);
  options.ids({0, "tid", "LIST", "only these threads"}, filter.tids);
  options.cpus({letter('C'), "cpu", "LIST", "only these CPUs"}, filter.cpus);
  options.value({0, "time", "RANGE", "only START,STOP in seconds, or a slice such as 10%/2 or 0%-50%"},
                [this](std::string_view text) -> Status {
                  if (trim(text).empty()) return fail("the range is empty");
                  if (!time_ranges.empty()) time_ranges += ' ';
                  time_ranges += text;
                  return {};
                });
  options.repeatable();
}

void InputOptions::declare_switches(OptionTable& options) {
  options.text({0, "switch-on", "EVENT", "take samples only from one of this event onwards"}, replay.switch_on);
  options.text({0, "switch-off", "EVENT", "and only up to one of this"}, replay.switch_off);
  options.flag({0, "show-on-off-events", "", "keep those two's own samples"}, replay.shows_switches);
}

void InputOptions::declare_wall(OptionTable& options) {
  options.flag({0, "wall", "", "put CPU and off-CPU time on one scale (needs record --off-cpu)"}, replay.wall_clock);
}

void InputOptions::declare_selection(OptionTable& options) {
  cmd::declare_selection(options, selection, "", "of an agent's files");
  for (const std::string_view key :
       {profile::kHostLabel, profile::kServiceLabel, profile::kUnitLabel, profile::kContainerLabel}) {
    options.value({0, std::string(key), "LIST", fmt::format("of those, only these {}s", key)},
                  [this, key](std::string_view text) -> Status {
                    std::vector<std::string> names;
                    SONDE_TRY(append_names(text, names));
                    for (const std::string& name : names)
                      selection.labels.push_back({std::string(key), pattern_for(key, name)});
                    return {};
                  });
    options.repeatable();
    options.newcomer();
  }
}

Status InputOptions::refuse_selection(const std::string& name) const {
  if (!selection.selects_any()) return {};
  return usage_error("--since, --until and labels are for the files of 'sonde agent', which {} is not", name)
      .with_hint("a recording takes --time, --comms and --pid");
}

Status InputOptions::dump(const std::vector<std::string>& files, DumpStyle style, Console& console) const {
  console.start_pager();
  for (const std::string& file : files) {
    const auto recording = SONDE_TRY(open(file));
    const auto dump_all = style.is_sorted ? script::dump_records : script::dump_unsorted_records;
    const std::map<uint32_t, uint64_t> samples = SONDE_TRY(dump_all(*recording, file, console.out()));
    if (style.has_counts) {
      report::print_record_counts(recording->reader().facts(), console.out());
      report::print_sample_counts(recording->metadata(), samples, console.out());
    }
    replay::print_notices(console, recording->reader().notices());
  }
  return {};
}

bool InputOptions::names_symbol_files() const {
  const symbols::SearchOptions& search = replay.search;
  return !search.symfs.empty() || !search.kallsyms.empty() || !search.vmlinux.empty() || !search.elf.empty() ||
         search.debuginfod || !search.demangle;
}

Result<std::unique_ptr<replay::Recording>> InputOptions::open(const Console& console) const {
  return open(SONDE_TRY(sole_input(paths, console)));
}

Result<std::unique_ptr<replay::Recording>> InputOptions::open(const std::string& file) const {
  SONDE_TRY(refuse_agent_folder(file));
  SONDE_TRY(refuse_selection(file));
  return replay::Recording::open(file, replay, time_ranges);
}

Result<std::unique_ptr<replay::Recording>> InputOptions::open(Input input) const {
  SONDE_TRY(refuse_selection(input.name));
  return replay::Recording::open(std::move(input), replay, time_ranges);
}

bool InputOptions::wants_inlined(replay::Recording& recording) const {
  return inlined.value_or(recording.replay().inlines_by_default());
}

Result<profile::Profile> InputOptions::load(replay::Recording& recording, profile::ProfileOptions options,
                                            std::string name) const {
  options.inlined = options.stacks && wants_inlined(recording);
  return profile::count_samples(recording, options, std::move(name));
}

}  // namespace sonde::cmd
