#include "file_search.h"

#include <lzma.h>
#include <zlib.h>

#include "sonde/base/bytes.h"
#include "sonde/base/text.h"
#include "sonde/symbols/build_id_cache.h"

namespace sonde::symbols {
namespace {

constexpr size_t kLargestMiniDebugInfo = size_t{256} << 20;

// .gnu_debuglink holds a file name, and the checksum of that file.
std::unique_ptr<ElfFile> follow_debug_link(const SearchOptions& options, const std::string& path,
                                           const ElfFile& binary) {
  const std::string_view link = binary.section(".gnu_debuglink");
  if (link.size() < 8) return nullptr;
  const std::string_view name = until_nul(link), folder = directory_name(path);
  for (const std::string& candidate : {fmt::format("{}/{}", folder, name), fmt::format("{}/.debug/{}", folder, name),
                                       fmt::format("/usr/lib/debug{}/{}", folder, name)}) {
    auto file = open_with_build_id(options.symfs + candidate, binary.build_id());
    if (!file || file->section(".symtab").empty()) continue;
    const std::string_view image = file->image();
    if (!binary.build_id().empty() || crc32_z(0, reinterpret_cast<const Bytef*>(image.data()), image.size()) ==
                                          load<uint32_t>(link.data() + link.size() - 4))
      return file;
  }
  return nullptr;
}

}  // namespace

std::string cached_path(const SearchOptions& options, std::string_view build_id, std::string_view role) {
  if (options.cache.empty()) return "";
  // Old recorders pad MD5 and xxHash ids to 20 bytes.
  for (const size_t length : {20, 16, 8}) {
    if (build_id.size() < 2 || !same_build_id(build_id, build_id.substr(0, length))) break;
    std::string path = fmt::format("{}/{}/{}", options.cache, build_id_link(build_id.substr(0, length)), role);
    if (path_exists(path)) return path;
  }
  return "";
}

std::unique_ptr<ElfFile> open_with_build_id(const std::string& path, std::string_view build_id) {
  auto file = ElfFile::open(path);
  return file && same_build_id((*file)->build_id(), build_id) ? file.take() : nullptr;
}

std::unique_ptr<ElfFile> find_debug_file(const SearchOptions& options, const std::string& path,
                                         std::string_view build_id, const ElfFile* binary) {
  if (!build_id.empty()) {
    const std::string by_id = fmt::format("/usr/lib/debug/{}.debug", build_id_link(build_id));
    const std::string by_path = options.symfs + "/usr/lib/debug" + path;
    for (const std::string& candidate : {options.symfs + by_id, cached_path(options, build_id, "debug"),
                                         options.this_machine ? by_id : "", by_path + ".debug", by_path})
      if (auto file = open_with_build_id(candidate, build_id)) return file;
  }
  return binary ? follow_debug_link(options, path, *binary) : nullptr;
}

std::unique_ptr<ElfFile> mini_debug_info(const ElfFile& binary) {
  const std::string_view packed = binary.section(".gnu_debugdata");
  for (size_t room = packed.size() * 16; room > 0 && room <= kLargestMiniDebugInfo; room *= 4) {
    std::string image(room, '\0');
    uint64_t memory_limit = kLargestMiniDebugInfo;
    size_t taken = 0, produced = 0;
    const lzma_ret result =
        lzma_stream_buffer_decode(&memory_limit, 0, nullptr, reinterpret_cast<const uint8_t*>(packed.data()), &taken,
                                  packed.size(), reinterpret_cast<uint8_t*>(image.data()), &produced, room);
    if (result == LZMA_BUF_ERROR) continue;
    image.resize(result == LZMA_OK ? produced : 0);
    return ElfFile::from_memory(std::move(image), binary.path()).value_or(nullptr);
  }
  return nullptr;
}

}  // namespace sonde::symbols
