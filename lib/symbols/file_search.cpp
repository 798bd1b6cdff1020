#include "file_search.h"

#include <lzma.h>

#include <optional>

#include "sonde/base/bytes.h"
#include "sonde/base/compression.h"
#include "sonde/base/text.h"
#include "sonde/symbols/build_id_cache.h"

namespace sonde::symbols {
namespace {

constexpr size_t kLargestMiniDebugInfo = size_t{256} << 20;

// Tries one path after another, and remembers why the first file that was there would not do.
class DebugFileChoice {
 public:
  explicit DebugFileChoice(const ElfFile& binary) : binary_(binary) {}

  // `checksum` stands in for a build id.
  void consider(const std::string& path, std::optional<uint32_t> checksum = std::nullopt) {
    if (chosen_ || !path_exists(path)) return;
    Result<std::unique_ptr<ElfFile>> file = open_checked(path, checksum);
    if (file)
      chosen_ = file.take();
    else if (!refusal_)
      refusal_ = file.take_error();
  }

  Result<std::unique_ptr<ElfFile>> take() {
    if (!chosen_ && refusal_) return std::move(*refusal_).with_hint("install or copy this build's debug file again");
    return std::move(chosen_);
  }

 private:
  Result<std::unique_ptr<ElfFile>> open_checked(const std::string& path, std::optional<uint32_t> checksum) const {
    std::unique_ptr<ElfFile> file = SONDE_TRY(ElfFile::open(path));
    if (file->is_cut_short()) return fail("its debug file {} is cut short", path);
    // A link may have the name of the program itself.
    if (file->section(".symtab").empty() && !file->has_dwarf()) return nullptr;
    const bool matches = binary_.build_id().empty() ? crc32_of(file->image()) == checksum
                                                    : same_build_id(file->build_id(), binary_.build_id());
    if (!matches) return fail("its debug file {} is of another build", path);
    return file;
  }

  const ElfFile& binary_;
  std::unique_ptr<ElfFile> chosen_;
  std::optional<Error> refusal_;
};

// .gnu_debuglink holds a file name, and the checksum of that file.
void follow_debug_link(const SearchOptions& options, const std::string& path, const ElfFile& binary,
                       DebugFileChoice& choice) {
  const std::string_view link = binary.section(".gnu_debuglink");
  if (link.size() <= sizeof(uint32_t)) return;
  const std::string_view name = until_nul(link);
  const uint32_t checksum = ByteReader(link.substr(link.size() - sizeof(uint32_t)), binary.swapped()).u32();
  const std::string_view folder = directory_name(path);
  for (const std::string& candidate : {fmt::format("{}/{}", folder, name), fmt::format("{}/.debug/{}", folder, name),
                                       fmt::format("/usr/lib/debug{}/{}", folder, name)})
    choice.consider(options.symfs + candidate, checksum);
}

}  // namespace

std::string cached_path(const SearchOptions& options, std::string_view build_id, std::string_view role) {
  if (options.cache.empty()) return "";
  // Old recorders pad MD5 and xxHash ids to 20 bytes.
  constexpr size_t kMd5Size = 16, kXxHashSize = 8;
  for (const size_t length : {kRecordedBuildIdSize, kMd5Size, kXxHashSize}) {
    if (build_id.size() < kShortestCachedId || !same_build_id(build_id, build_id.substr(0, length))) break;
    std::string path = fmt::format("{}/{}/{}", options.cache, build_id_link(build_id.substr(0, length)), role);
    if (path_exists(path)) return path;
  }
  return "";
}

std::unique_ptr<ElfFile> open_with_build_id(const std::string& path, std::string_view build_id) {
  if (path.empty()) return nullptr;
  auto file = ElfFile::open(path);
  return file && same_build_id((*file)->build_id(), build_id) ? file.take() : nullptr;
}

Result<std::unique_ptr<ElfFile>> find_debug_file(const SearchOptions& options, const std::string& path,
                                                 const ElfFile& binary) {
  DebugFileChoice choice(binary);
  const std::string& build_id = binary.build_id();
  if (!build_id.empty()) {
    const std::string by_id = fmt::format("/usr/lib/debug/{}.debug", build_id_link(build_id));
    const std::string by_path = options.symfs + "/usr/lib/debug" + path;
    std::vector<std::string> candidates{options.symfs + by_id, cached_path(options, build_id, "debug")};
    if (options.this_machine && !options.symfs.empty()) candidates.push_back(by_id);
    candidates.insert(candidates.end(), {by_path + ".debug", by_path});
    for (const std::string& candidate : candidates) choice.consider(candidate);
  }
  follow_debug_link(options, path, binary, choice);
  return choice.take();
}

std::unique_ptr<ElfFile> mini_debug_info(const ElfFile& binary) {
  const std::string_view packed = binary.section(".gnu_debugdata");
  constexpr size_t kLikelyRatio = 16, kGrowth = 4;
  for (size_t room = packed.size() * kLikelyRatio; room > 0 && room <= kLargestMiniDebugInfo; room *= kGrowth) {
    std::string image(room, '\0');
    uint64_t memory_limit = kLargestMiniDebugInfo;
    size_t taken = 0, produced = 0;
    const lzma_ret result =
        lzma_stream_buffer_decode(&memory_limit, 0, nullptr, reinterpret_cast<const uint8_t*>(packed.data()), &taken,
                                  packed.size(), reinterpret_cast<uint8_t*>(image.data()), &produced, room);
    if (result == LZMA_BUF_ERROR) continue;
    if (result == LZMA_MEM_ERROR) throw std::bad_alloc();
    if (result != LZMA_OK) return nullptr;
    image.resize(produced);
    image.shrink_to_fit();
    auto file = ElfFile::from_memory(std::move(image), binary.path());
    return file ? file.take() : nullptr;
  }
  return nullptr;
}

}  // namespace sonde::symbols
