#include "dwarf_search.h"

#include <algorithm>
#include <filesystem>
#include <system_error>

#include "file_search.h"
#include "sonde/base/bytes.h"
#include "sonde/symbols/build_id_cache.h"

namespace sonde::symbols {
namespace {

std::string path_from(std::string_view folder, std::string_view name) {
  return name.starts_with('/') || folder.empty() ? std::string(name) : fmt::format("{}/{}", folder, name);
}

// A debug file is often reached by a link, and what it refers to lies beside the file itself.
std::string real_folder_of(const std::string& path) {
  std::error_code failure;
  const std::string real = std::filesystem::canonical(path, failure).string();
  return std::string(directory_name(failure ? path : real));
}

class ExistingPaths {
 public:
  explicit ExistingPaths(const SearchOptions& options) : symfs_(options.symfs) {}

  void add(const std::string& path) {
    if (path_exists(path) && std::find(paths_.begin(), paths_.end(), path) == paths_.end()) paths_.push_back(path);
  }
  // A path of the recorded machine.
  void add_recorded(const std::string& path) {
    if (!symfs_.empty()) {
      add(symfs_ + path);
      add(path_from(symfs_, base_name(path)));
    }
    add(path);
  }
  std::vector<std::string> take() { return std::move(paths_); }

 private:
  std::string symfs_;
  std::vector<std::string> paths_;
};

}  // namespace

std::string split_dwarf_key(uint64_t id) {
  return std::string(bytes_of(id)) + "dw";  // an id that ends in zeros would pass for a shorter one
}

std::vector<std::string> DwarfSearch::packages(uint64_t package_id) const {
  ExistingPaths paths(options);
  paths.add(cached_path(options, split_dwarf_key(package_id), "dwp"));
  paths.add_recorded(program + ".dwp");
  paths.add(debug_file + ".dwp");
  paths.add(fmt::format("{}/{}.dwp", real_folder_of(debug_file), base_name(program)));
  paths.add_recorded(fmt::format("/usr/lib/debug{}.dwp", program));
  return paths.take();
}

std::vector<std::string> DwarfSearch::unit_files(uint64_t unit_id, std::string_view name,
                                                 std::string_view build_folder) const {
  ExistingPaths paths(options);
  paths.add(cached_path(options, split_dwarf_key(unit_id), "dwo"));
  // The build folder may be relative, or have been moved since.
  for (const std::string& relative : {path_from(build_folder, name), std::string(name), std::string(base_name(name))}) {
    paths.add_recorded(path_from(directory_name(program), relative));
    paths.add(path_from(real_folder_of(debug_file), relative));
  }
  return paths.take();
}

Result<std::unique_ptr<ElfFile>> DwarfSearch::shared_file(std::string_view name, std::string_view build_id) const {
  if (build_id.size() < kShortestCachedId) return fail("the link to {} in {} has no build id", name, debug_file);
  ExistingPaths paths(options);
  paths.add(cached_path(options, build_id, "debug"));
  paths.add_recorded(fmt::format("/usr/lib/debug/{}.debug", build_id_link(build_id)));
  paths.add(path_from(real_folder_of(debug_file), name));
  paths.add_recorded(path_from(directory_name(program), name));
  Error failure = fail("cannot find {}, which has the DWARF that it shares with other programs", name);
  for (const std::string& path : paths.take()) {
    if (auto file = open_with_build_id(path, build_id)) return file;
    failure = fail("{} is not the file that its DWARF refers to: it has another build id", path);
  }
  if (!options.debuginfod) return failure;
  const Result<std::string> downloaded = fetch_from_debuginfod(Artifact::kDebugInfo, build_id, base_name(name));
  if (auto file = downloaded ? open_with_build_id(*downloaded, build_id) : nullptr) return file;
  failure.message += "; debuginfod: " + (downloaded ? "the server sent another file" : downloaded.error().message);
  return failure;
}

}  // namespace sonde::symbols
