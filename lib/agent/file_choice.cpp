#include "file_choice.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <sys/stat.h>

#include <algorithm>

#include "sonde/agent/folder.h"
#include "sonde/agent/reading.h"
#include "sonde/base/file.h"
#include "sonde/base/input.h"

namespace sonde::agent {
namespace {

// As in fleet/REGION/HOST/var/lib/sonde.
constexpr int kDeepestFolder = 5;

std::string path_in(const std::string& folder, const std::string& name) {
  return folder + (folder.ends_with('/') ? "" : "/") + name;
}

bool is_folder(const std::string& path) {
  struct stat info {};
  return ::stat(path.c_str(), &info) == 0 && S_ISDIR(info.st_mode);
}

// A folder that cannot be listed has none. Where it was named, whoever reads it next says why.
bool has_intervals(const std::string& path, int levels_below) {
  const std::vector<std::string> names = list_directory(path).value_or({});
  const auto is_agents = [](const std::string& name) { return name == kStateFileName || IntervalName::parse(name); };
  const auto leads_to_some = [&](const std::string& name) {
    return !name.starts_with('.') && has_intervals(path_in(path, name), levels_below - 1);
  };
  return std::ranges::any_of(names, is_agents) || (levels_below > 0 && std::ranges::any_of(names, leads_to_some));
}

class FileChooser {
 public:
  explicit FileChooser(const ClockRange& range) : range_(range) {}

  void add_file(std::string path, bool was_named) {
    if (is_new(path)) chosen_.files.push_back({std::move(path), was_named});
  }

  Status add_folder(const std::string& folder, int levels_below) {
    if (!is_new(folder)) return {};
    Result<std::vector<std::string>> names = list_directory(folder);
    if (!names) return names.take_error().with_hint("the agent's files are private to their owner and group: use sudo");
    absl::flat_hash_map<std::string, uint64_t> next_numbers;  // by host, where its last file was chosen
    for (const std::string& name : *names) {
      const std::optional<IntervalName> interval = IntervalName::parse(name);
      if (!interval) {
        if (levels_below > 0 && !name.starts_with('.') && is_folder(path_in(folder, name)))
          SONDE_TRY(add_folder(path_in(folder, name), levels_below - 1));
        continue;
      }
      chosen_.present.since = std::min(chosen_.present.since, interval->start_nanos());
      chosen_.present.until = std::max(chosen_.present.until, interval->end_nanos());
      if (interval->end_nanos() <= range_.since || interval->start_nanos() >= range_.until) {
        next_numbers.erase(interval->host);
        continue;
      }
      uint64_t& expected = next_numbers.try_emplace(interval->host, interval->number).first->second;
      chosen_.missing += interval->number - std::min(interval->number, expected);
      expected = interval->number + 1;
      add_file(path_in(folder, name), false);
    }
    return {};
  }

  ChosenFiles take() { return std::move(chosen_); }

 private:
  // What is named twice, or reached through a link too, must not count twice.
  bool is_new(const std::string& path) {
    struct stat info {};
    return ::stat(path.c_str(), &info) != 0 || seen_.emplace(info.st_dev, info.st_ino).second;
  }

  const ClockRange range_;
  ChosenFiles chosen_;
  absl::flat_hash_set<std::pair<dev_t, ino_t>> seen_;
};

}  // namespace

bool is_agent_folder(const std::string& path) { return has_intervals(path, 0); }

bool holds_agent_folders(const std::string& path) { return has_intervals(path, kDeepestFolder); }

bool is_pprof_file(const std::string& path) {
  return IntervalName::parse(base_name(path)) ||
         exporters::pprof::looks_like_pprof(peek_unpacked(path, exporters::pprof::kHeadSize));
}

Result<ChosenFiles> choose_files(const std::vector<std::string>& paths, const ClockRange& range) {
  FileChooser chooser(range);
  for (const std::string& path : paths) {
    if (is_folder(path))
      SONDE_TRY(chooser.add_folder(path, kDeepestFolder));
    else
      chooser.add_file(path, true);
  }
  return chooser.take();
}

}  // namespace sonde::agent
