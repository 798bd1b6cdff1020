#include "support/input.h"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

#include "sonde/base/replaced_file.h"
#include "sonde/symbols/build_id_cache.h"
#include "sonde/symbols/elf_file.h"

namespace sonde::cmd {
namespace {

// perf's lists take "file://PATH" for a file with an entry on each line.
Status append_names(std::string_view text, std::vector<std::string>& names) {
  constexpr std::string_view kFilePrefix = "file://";
  for (const std::string_view name : split(text, ',')) {
    if (!name.starts_with(kFilePrefix)) {
      names.emplace_back(name);
      continue;
    }
    const std::string content = SONDE_TRY(read_file(std::string(name.substr(kFilePrefix.size()))));
    for (const std::string_view line : split(content, '\n')) names.emplace_back(trim(line));
  }
  return {};
}

Result<std::string> existing_path(std::string_view text) {
  std::string path(text);
  if (::access(path.c_str(), R_OK) != 0) return system_error(errno, "cannot read {}", path).with_hint("check the path");
  return path;
}

// perf reads any pipe. Under ssh or a test runner, though, standard input is often one that nobody writes to, or is
// empty, and then perf.data is meant. A recorder writes its header at once.
bool recording_comes_by_pipe() {
  constexpr int kPatienceMillis = 2000;
  struct stat info {};
  if (::fstat(STDIN_FILENO, &info) != 0 || !S_ISFIFO(info.st_mode)) return false;
  pollfd input{STDIN_FILENO, POLLIN, 0};
  return ::poll(&input, 1, path_exists("perf.data") ? kPatienceMillis : -1) > 0 && (input.revents & POLLIN);
}

}  // namespace

Result<std::string> existing_elf(std::string_view text) {
  SONDE_TRY(symbols::ElfFile::open(std::string(text)));
  return std::string(text);
}

Status refuse_to_overwrite(const std::string& input, const std::string& output) {
  if (!is_same_file(input == "-" ? "/dev/stdin" : input, output)) return {};
  return usage_error("{} is the input too, and writing it would destroy the recording", output)
      .with_hint("give -o another name");
}

InputOptions::InputOptions() { replay.search.cache = symbols::default_cache_directory(); }

void InputOptions::declare_path(OptionTable& options) {
  options.text({'i', "input", "FILE", "the recording or bundle to read; - is standard input (default: perf.data)"},
               path);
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
  options.number({0, "max-stack", "N", "keep the innermost N frames of each stack"}, replay.max_stack);
}

void InputOptions::declare_filters(OptionTable& options, std::string_view letters) {
  const auto letter = [&](char wanted) { return letters.find(wanted) == std::string_view::npos ? '\0' : wanted; };
  const auto names = [](std::vector<std::string>& list) {
    return [&list](std::string_view text) { return append_names(text, list); };
  };
  replay::Filter& filter = replay.filter;
  options.value({letter('c'), "comms", "LIST", "only these commands"}, names(filter.comms));
  options.value({letter('d'), "dsos", "LIST", "only these programs and libraries"}, names(filter.objects));
  options.value({letter('S'), "symbols", "LIST", "only these functions"}, names(filter.symbols));
  options.parsed({0, "pid", "LIST", "only these processes"}, filter.pids, parse_id_list);
  options.parsed({0, "tid", "LIST", "only these threads"}, filter.tids, parse_id_list);
  options.parsed({letter('C'), "cpu", "LIST", "only these CPUs"}, filter.cpus, parse_cpu_list);
  options.text({0, "time", "RANGE", "only START,STOP in seconds, or a slice such as 10%/2 or 0%-50%"}, time_ranges);
}

void InputOptions::declare_wall(OptionTable& options) {
  options.flag({0, "wall", "", "put CPU and off-CPU time on one scale (needs record --off-cpu)"}, replay.wall_clock);
}

std::string InputOptions::chosen_path() const {
  if (!path.empty()) return path;
  return recording_comes_by_pipe() ? "-" : "perf.data";
}

Result<std::unique_ptr<replay::Recording>> InputOptions::open() const { return open(chosen_path()); }

Result<std::unique_ptr<replay::Recording>> InputOptions::open(const std::string& file) const {
  return replay::Recording::open(file, replay, time_ranges);
}

Result<std::unique_ptr<replay::Recording>> InputOptions::open(Input input) const {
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
