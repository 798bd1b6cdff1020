#include "support/input_choice.h"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "sonde/agent/reading.h"
#include "sonde/base/input.h"
#include "sonde/base/input_folder.h"
#include "sonde/base/text.h"
#include "sonde/export/folded.h"
#include "sonde/import/script_reader.h"
#include "sonde/timeline/import.h"

namespace sonde::cmd {
namespace {

constexpr const char* kDefaultInput = "perf.data";

// The events that standard input has within that time.
int poll_standard_input(int millis) {
  pollfd input{STDIN_FILENO, POLLIN, 0};
  int ready = ::poll(&input, 1, millis);
  while (ready < 0 && errno == EINTR) ready = ::poll(&input, 1, millis);
  return input.revents;
}

// Under ssh or a test runner, the pipe may be one that nobody will write to, so a long wait is explained.
bool pipe_brings_data(const Console& console) {
  constexpr int kMillisBeforeNote = 2000, kForEver = -1;
  const bool has_alternative = path_exists(kDefaultInput);
  int events = poll_standard_input(has_alternative ? kMillisBeforeNote : kForEver);
  if (events == 0) {
    console.note("waiting for standard input, which is a pipe; -i perf.data reads that file instead");
    events = poll_standard_input(kForEver);
  }
  if (events & POLLIN) return true;
  if (has_alternative) console.warn("standard input is a pipe that brought nothing, so perf.data is read");
  return false;
}

// In a loop of the shell's, standard input is often a list of names, or the script itself.
bool redirected_file_is_an_input() {
  if (::lseek(STDIN_FILENO, 0, SEEK_CUR) != 0) return false;
  std::string head(timeline::kTraceHeadSize, '\0');
  const ssize_t size = ::pread(STDIN_FILENO, head.data(), head.size(), 0);
  if (size <= 0) return false;
  head.resize(size);
  if (input_kind(head) != InputKind::kText || !path_exists(kDefaultInput)) return true;
  if (std::optional<std::string> recoded = recoded_text(head)) head = std::move(*recoded);
  return importers::script_likeness(head) != importers::ScriptLikeness::kNone || timeline::looks_like_trace(head) ||
         exporters::looks_folded(head);
}

// Looking for recordings would open each of an agent's files.
Result<std::vector<std::string>> files_or_agent_folder(const std::string& path, std::vector<Notice>& notices) {
  if (agent::is_agent_folder(path)) return std::vector{path};
  Result<std::vector<std::string>> files = inputs_at(path, notices);
  if (!files && agent::holds_agent_folders(path)) return std::vector{path};
  return files;
}

}  // namespace

bool is_agent_input(const std::string& path) {
  return path != "-" && !is_recording_in_parts(path) && agent::holds_agent_folders(path);
}

Status refuse_agent_folder(const std::string& path) {
  if (!is_agent_input(path)) return {};
  return usage_error("{} has the files of 'sonde agent', which hold sums, and this needs a recording", path)
      .with_hint("report, flamegraph, diff and convert show those sums");
}

std::string default_input(const Console& console) {
  struct stat info {};
  if (::fstat(STDIN_FILENO, &info) != 0) return kDefaultInput;
  if (S_ISFIFO(info.st_mode) && pipe_brings_data(console)) return "-";
  return S_ISREG(info.st_mode) && redirected_file_is_an_input() ? "-" : kDefaultInput;
}

Result<std::vector<std::string>> chosen_inputs(const std::vector<std::string>& named, const Console& console) {
  if (std::count(named.begin(), named.end(), "-") > 1) return usage_error("standard input can be read only once");
  std::vector<std::string> files;
  std::vector<Notice> notices;
  for (const std::string& path : named.empty() ? std::vector{default_input(console)} : named)
    for (std::string& file : SONDE_TRY(files_or_agent_folder(path, notices))) files.push_back(std::move(file));
  console.show(notices);
  return files;
}

Result<std::string> sole_input(const std::vector<std::string>& named, const Console& console) {
  const std::vector<std::string> files = SONDE_TRY(chosen_inputs(named, console));
  if (files.size() == 1) return files[0];
  return usage_error("this takes one recording, and {} are named", files.size())
      .with_hint("run it once for each; report, flamegraph and convert merge them");
}

}  // namespace sonde::cmd
