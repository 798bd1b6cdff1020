#include "source_files.h"

#include <sys/stat.h>

#include <algorithm>

#include "sonde/base/file.h"
#include "sonde/base/text.h"

namespace sonde::annotate {

std::vector<std::string> SourceFiles::candidates(std::string_view path) const {
  std::vector<std::string> paths;
  // Under a given folder, ever shorter ends of the path: it may stand for any folder of the build's.
  for (const std::string& directory : directories_)
    for (std::string_view rest = path; !rest.empty(); take_until(rest, '/'))
      if (!rest.starts_with('/')) paths.push_back(fmt::format("{}/{}", directory, rest));
  if (!symfs_.empty()) paths.push_back(fmt::format("{}{}{}", symfs_, path.starts_with('/') ? "" : "/", path));
  paths.emplace_back(path);
  if (!path.starts_with('/')) paths.push_back(fmt::format("{}/{}", directory_name(program_), path));
  return paths;
}

SourceFiles::File SourceFiles::read(std::string_view path) const {
  constexpr off_t kLargestSource = off_t{256} << 20;
  File file;
  for (const std::string& candidate : candidates(path)) {
    file.tried.push_back(candidate);
    struct stat source {};
    // The path comes from the program, and could name a device or a pipe.
    if (stat(candidate.c_str(), &source) != 0 || !S_ISREG(source.st_mode) || source.st_size > kLargestSource) continue;
    const Result<Mapping> content = Mapping::of_file(candidate);
    if (!content) {
      file.tried.back() += fmt::format(" ({})", errno_text(content.error().code));
      continue;
    }
    for (std::string_view rest = content->bytes(); !rest.empty();) {
      std::string& line = file.lines.emplace_back(trim(take_until(rest, '\n')));
      std::replace(line.begin(), line.end(), '\t', ' ');
    }
    file.found = true;
    struct stat program {};
    file.newer = stat(program_.c_str(), &program) == 0 && source.st_mtime > program.st_mtime;
    break;
  }
  return file;
}

std::optional<std::string> SourceFiles::text(symbols::SourceLocation where) {
  auto place = files_.find(where.file);
  if (place == files_.end()) place = files_.emplace(where.file, read(where.file)).first;
  const File& file = place->second;
  if (!file.found) return std::nullopt;
  return where.line >= 1 && where.line <= file.lines.size() ? file.lines[where.line - 1] : "";
}

std::vector<std::string> SourceFiles::notes() const {
  std::vector<std::string> notes;
  bool missing = false;
  for (const auto& [path, file] : files_) {
    if (!file.found)
      notes.push_back(fmt::format("no source for {}: looked for {}", base_name(path), join(file.tried, ", ")));
    if (file.newer)
      notes.push_back(fmt::format("{} is newer than the program, so its lines may have moved", file.tried.back()));
    if (!file.found) missing = true;
  }
  if (missing) notes.emplace_back("name the folder that has the source with --source-dir");
  return notes;
}

}  // namespace sonde::annotate
