#include "jit_object.h"

#include <algorithm>
#include <ctime>

#include "file_search.h"
#include "sonde/base/text.h"

namespace sonde::symbols {
namespace {

constexpr uint64_t kFirstJitOffset = uint64_t{1} << 62;
constexpr uint64_t kLargestJitFunction = uint64_t{1} << 32;

}  // namespace

JitObject::JitObject(const SearchContext& context, int32_t pid, std::string path, std::string build_id)
    : Object(ObjectKind::kJit, path, fmt::format("[JIT] tid {}", pid), build_id),
      context_(context),
      pid_(pid),
      map_{std::move(path), std::move(build_id)} {}

void JitObject::open(Source& source, const std::string& path_in_process) {
  const SearchOptions& options = context_.options;
  // The recorder's copy comes first, since another process with the same id may have replaced the original.
  for (const std::string& candidate :
       {cached_path(options, source.build_id, "map"), options.symfs + source.path,
        options.this_machine ? fmt::format("/proc/{}/root{}", pid_, path_in_process) : ""})
    if (source.content.size() == 0) source.content = Mapping::of_file(candidate).value_or({});
}

void JitObject::load_symbols(SymbolTable& table) {
  const perfdata::Metadata& metadata = context_.metadata;
  if (!jitdump_.path.empty()) open(jitdump_, jitdump_.path);
  functions_ = parse_jitdump(jitdump_.content.bytes());
  if (functions_.empty()) {
    open(map_, perf_map_path_inside(pid_));
    functions_ = parse_perf_map(map_.content.bytes());
  }
  const perf_event_attr& attr = metadata.events.at(0).attr;
  const bool same_clock = attr.use_clockid && attr.clockid == CLOCK_MONOTONIC;
  std::erase_if(functions_, [](const JitFunction& f) {
    return f.size == 0 || f.size > kLargestJitFunction || f.address >= kFirstJitOffset;
  });
  std::stable_sort(functions_.begin(), functions_.end(), [](const auto& a, const auto& b) { return a.time < b.time; });
  uint64_t offset = kFirstJitOffset;
  for (JitFunction& function : functions_) {
    if (!same_clock) function.time = 0;
    first_offsets_.push_back(offset);
    table.add({offset, function.size, function.name});
    offset += function.size;
  }
  if (functions_.empty())
    problem_ = {fmt::format("this is generated code, and neither {} nor a jitdump file names it", path()),
                "have the runtime write one: node --perf-basic-prof, python -X perf, java -XX:+DumpPerfMapAtExit"};
  else
    problem_ = {"the runtime did not list these addresses", ""};
}

void JitObject::load_function(size_t index) {
  const uint64_t start = functions_[index].address, end = start + functions_[index].size;
  auto first = holders_.lower_bound(start);
  if (first != holders_.begin() && std::prev(first)->second.end > start) --first;
  holders_.erase(first, holders_.lower_bound(end));
  holders_[start] = {end, index};
}

uint64_t JitObject::offset_at_time(uint64_t address, uint64_t time) {
  symbols();
  while (loaded_ < functions_.size() && functions_[loaded_].time <= time) load_function(loaded_++);
  auto holder = holders_.upper_bound(address);
  if (holder == holders_.begin() || (--holder)->second.end <= address) return address;
  return first_offsets_[holder->second.function] + (address - holder->first);
}

uint64_t JitObject::shown_offset(uint64_t offset) const {
  const size_t after = std::upper_bound(first_offsets_.begin(), first_offsets_.end(), offset) - first_offsets_.begin();
  return after == 0 ? offset : functions_[after - 1].address + (offset - first_offsets_[after - 1]);
}

std::vector<SourceFile> JitObject::source_files() {
  symbols();
  std::vector<SourceFile> files;
  for (const Source* source : {&map_, &jitdump_})
    if (source->content.size() > 0) files.push_back({"map", source->path, source->build_id, source->content.bytes()});
  return files;
}

}  // namespace sonde::symbols
