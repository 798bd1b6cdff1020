#include "jit_mapper.h"

#include <sys/mman.h>

#include "sonde/base/replaced_file.h"
#include "sonde/symbols/file_status.h"
#include "sonde/symbols/jit_formats.h"
#include "sonde/symbols/jit_image.h"
#include "sonde/symbols/object_store.h"

namespace sonde::record {

Status JitMapper::load(const perfdata::MapRecord& dump, const perfdata::SampleLayout& layout, perfdata::Origin origin) {
  const std::string path(symbols::without_deleted_mark(dump.path));
  if (!dumps_.insert(path).second) return {};
  const UniqueFd file = SONDE_TRY(symbols::open_regular_file(path));
  const Mapping bytes = SONDE_TRY(Mapping::of_file(file.get(), path));
  std::vector<symbols::JitFunction> functions;
  symbols::JitdumpParser().parse(bytes.bytes(), functions);
  const uint64_t announced_at = origin.time;
  for (size_t index = 0; index < functions.size(); ++index) {
    const symbols::JitFunction& function = functions[index];
    const std::string_view code =
        bytes.bytes().substr(std::min<uint64_t>(function.parts.code.position, bytes.size()), function.parts.code.size);
    const std::string image = fmt::format("{}/jitted-{}-{}.so", directory_name(path), dump.pid, index);
    SONDE_TRY(replace_file(image, symbols::make_jit_image(function.name, code, function.parts.machine),
                           ReplacedFile::Previous::kReplace));
    origin.time = std::max(function.time, announced_at);
    const perfdata::MapRecord map{.pid = dump.pid,
                                  .tid = dump.tid,
                                  .start = function.address,
                                  .length = function.size,
                                  .file_offset = symbols::kJitImageCodeOffset,
                                  .path = image,
                                  .protection = PROT_READ | PROT_EXEC,
                                  .flags = MAP_PRIVATE};
    perfdata::append_map(waiting_.emplace(origin.time, "")->second, layout, map, origin);
  }
  processes_.insert(dump.pid);
  return {};
}

bool JitMapper::pass(perfdata::Record record, const perfdata::SampleLayout& layout, std::string& out) {
  const bool is_map = record.type() == PERF_RECORD_MMAP || record.type() == PERF_RECORD_MMAP2;
  const std::optional<perfdata::MapRecord> map = is_map ? perfdata::decode_map(record) : std::nullopt;
  if (map && symbols::is_jitdump_path(symbols::without_deleted_mark(map->path)))
    if (const Status loaded = load(*map, layout, layout.origin(record)); !loaded)
      notices_.push_back({fmt::format("the code of process {} is not mapped: {}", map->pid, loaded.error().message),
                          "its jitdump has to be where it was written"});
  const auto due = waiting_.upper_bound(layout.time_of(record));
  for (auto next = waiting_.begin(); next != due; ++next) out += next->second;
  waiting_.erase(waiting_.begin(), due);
  return !map || !processes_.contains(map->pid) || !symbols::is_anonymous_mapping(map->path);
}

}  // namespace sonde::record
