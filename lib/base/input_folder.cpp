#include "sonde/base/input_folder.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "sonde/base/input.h"
#include "sonde/base/text.h"

namespace sonde {
namespace {

// A bundle is not one: it mostly stands beside the recording that it was made from.
bool is_recording_file(const std::string& path) { return input_kind(peek_unpacked(path)) == InputKind::kRecording; }

// Of an earlier run, or a compressed copy of a file that is there too.
bool is_spare_copy(const std::string& path) {
  for (const std::string_view ending : {".gz", ".zst"})
    if (path.ends_with(ending) && path_exists(path.substr(0, path.size() - ending.size()))) return true;
  return path.ends_with(".old");
}

}  // namespace

bool is_recording_in_parts(const std::string& path) {
  return input_kind(peek_file(path + "/data")) == InputKind::kRecording;
}

Result<std::vector<std::string>> inputs_at(const std::string& path, std::vector<Notice>& notices) {
  constexpr size_t kMostNamed = 5;
  struct stat info {};
  if (path == "-" || ::stat(path.c_str(), &info) != 0 || !S_ISDIR(info.st_mode) || is_recording_in_parts(path))
    return std::vector{path};
  std::vector<std::string> files, others;
  for (const std::string& name : SONDE_TRY(list_directory(path))) {
    if (name.starts_with('.')) continue;
    const std::string file = fmt::format("{}{}{}", path, path.ends_with('/') ? "" : "/", name);
    // One that may not be read is kept, so that opening it gives the error.
    const bool unreadable = ::access(file.c_str(), R_OK) != 0;
    if (!is_spare_copy(file) && (unreadable || is_recording_file(file) || is_recording_in_parts(file)))
      files.push_back(file);
    else
      others.push_back(name);
  }
  if (files.empty())
    return fail("{} is a folder with no recording in it", path).with_hint("name bundles and text files one by one");
  std::string message = fmt::format("reading {} recording(s) in {}", files.size(), path);
  if (!others.empty()) {
    const size_t count = others.size();
    others.resize(std::min(count, kMostNamed));
    message +=
        fmt::format(", and not {} other file(s): {}{}", count, join(others, ", "), count > kMostNamed ? "..." : "");
  }
  notices.push_back({message, "", false});
  return files;
}

}  // namespace sonde
