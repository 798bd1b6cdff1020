#include <algorithm>
#include <filesystem>

#include "sonde/base/escape.h"
#include "sonde/replay/build_ids.h"
#include "sonde/symbols/build_id_cache.h"
#include "sonde/symbols/elf_file.h"
#include "sonde/symbols/file_status.h"
#include "support/command.h"
#include "support/input.h"

namespace sonde::cmd {
namespace {

using symbols::BuildIdCache;

// The cache knows a file by the path that the kernel would give it.
std::string resolved_path(const std::string& path) {
  std::error_code unreadable;  // then it stays as it is written
  const std::string resolved =
      std::filesystem::weakly_canonical(std::filesystem::absolute(path, unreadable), unreadable);
  return unreadable ? path : resolved;
}

Result<std::string> build_id_in(const std::string& path) {
  std::string id = SONDE_TRY(symbols::ElfFile::open(path))->build_id();
  if (id.size() < symbols::kShortestCachedId)
    return fail("{} has no build id", path).with_hint("link it with --build-id");
  return id;
}

Status add_to_cache(const std::string& path, BuildIdCache& cache) {
  const std::string id = SONDE_TRY(build_id_in(path));
  const UniqueFd file = SONDE_TRY(symbols::open_regular_file(path));
  SONDE_TRY(cache.add_file(id, resolved_path(path), "elf", file.get()));
  if (cache.contains(id, "elf")) return {};
  return fail("{} is larger than the cache", path).with_hint("raise SONDE_CACHE_SIZE");
}

class BuildIdCacheCommand : public Command {
 public:
  void declare(OptionTable& options) override {
    options.list({'a', "add", "FILE,...", "add these programs and libraries"}, added_, ',');
    options.list({'u', "update", "FILE,...", "put these in place of what the cache has for their ids"}, updated_, ',');
    options.list({'r', "remove", "FILE,...", "remove the builds that these files now are"}, removed_, ',');
    options.list({'p', "purge", "FILE,...", "remove every build of these paths"}, purged_, ',');
    options.flag({'P', "purge-all", "", "remove everything"}, purges_all_);
    options.attached_value({0, "prune", "SIZE", "remove sonde's least recently used entries, down to this size"},
                           [this](std::optional<std::string_view> size) -> Status {
                             prunes_ = true;
                             if (size) prune_to_ = SONDE_TRY(parse_size(*size));
                             return {};
                           });
    options.flag({'l', "list", "", "list the entries"}, lists_);
    options.text({'M', "missing", "RECORDING", "list the objects of this recording that are not there"}, recording_);
    options.needless({'f', "force", "", "for perf's sake; sonde reads any file that it may"});
    options.lacks("-k --kcore --debuginfod --target-ns");
  }

  Result<int> run(Invocation& invocation) override {
    SONDE_TRY(invocation.refuse_operands());
    const bool changes =
        !added_.empty() || !updated_.empty() || !removed_.empty() || !purged_.empty() || purges_all_ || prunes_;
    if (!changes && !lists_ && recording_.empty())
      return usage_error("say what to do").with_hint("-l lists the cache, and -h the options");
    Output& out = invocation.console.out();
    BuildIdCache cache = SONDE_TRY(BuildIdCache::open(symbols::default_cache_directory()));
    SONDE_TRY(change(cache));
    if (lists_)
      for (const auto& [id, path] : SONDE_TRY(cache.list())) out.print("{} {}\n", printable(id), printable(path));
    if (!recording_.empty()) SONDE_TRY(print_missing(cache, out));
    return 0;
  }

 private:
  Status change(BuildIdCache& cache) const {
    for (const std::string& path : added_)
      if (!cache.contains(SONDE_TRY(build_id_in(path)), "elf")) SONDE_TRY(add_to_cache(path, cache));
    for (const std::string& path : removed_) SONDE_TRY(cache.remove(to_hex(SONDE_TRY(build_id_in(path)))));
    std::vector<std::string> purged(purged_.size());
    std::ranges::transform(purged_, purged.begin(), resolved_path);
    if (purges_all_ || !purged.empty())
      for (const auto& [id, path] : SONDE_TRY(cache.list()))
        if (purges_all_ || std::ranges::count(purged, path) > 0) SONDE_TRY(cache.remove(id));
    for (const std::string& path : updated_) {
      SONDE_TRY(cache.remove(to_hex(SONDE_TRY(build_id_in(path)))));
      SONDE_TRY(add_to_cache(path, cache));
    }
    return prunes_ ? cache.prune(prune_to_) : cache.trim();
  }

  Status print_missing(const BuildIdCache& cache, Output& out) const {
    const auto recording = SONDE_TRY(InputOptions().open(recording_));
    const std::vector<BuildIdCache::Listed> present = SONDE_TRY(cache.list());
    for (const perfdata::BuildId& entry : SONDE_TRY(replay::build_ids_of(*recording, false)))
      if (std::ranges::count(present, to_hex(entry.id), &BuildIdCache::Listed::hex_id) == 0)
        out.print("{} {}\n", to_hex(entry.id), printable(entry.path));
    return {};
  }

  std::vector<std::string> added_, updated_, removed_, purged_;
  std::string recording_;
  std::optional<uint64_t> prune_to_;
  bool purges_all_ = false, prunes_ = false, lists_ = false;
};

}  // namespace

CommandInfo buildid_cache_command() {
  return {"buildid-cache", "List, fill and prune the cache of sampled programs", "OPTIONS",
          create<BuildIdCacheCommand>};
}

}  // namespace sonde::cmd
