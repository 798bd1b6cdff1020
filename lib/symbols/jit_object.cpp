#include "jit_object.h"

#include <algorithm>
#include <ctime>

#include "file_search.h"
#include "jit_lines.h"

namespace sonde::symbols {

JitClock JitClock::of(const perfdata::Metadata& metadata) {
  if (metadata.events.empty()) return {};
  const perf_event_attr& attr = metadata.events.front().attr;
  return {attr.use_clockid && attr.clockid == CLOCK_MONOTONIC, metadata.first_sample_time};
}

JitObject::JitObject(std::shared_ptr<const SearchOptions> options, JitClock clock, int32_t pid, const std::string& path,
                     const std::string& build_id)
    : Object(ObjectKind::kJit, path, fmt::format("[JIT] tid {}", pid), build_id),
      options_(std::move(options)),
      clock_(clock),
      pid_(pid),
      without_list_{
          fmt::format("this is generated code, and neither {} nor a jitdump file names it", path),
          "'sonde record -g' names HotSpot 17 and 21, Node.js and Python; other runtimes must write a perf map"},
      not_listed_{"the runtime did not list these addresses"},
      memory_(pid),
      map_{path, build_id} {}

void JitObject::set_jitdump(std::string path, std::string build_id) {
  const std::lock_guard lock(mutex_);
  if (path == jitdump_.path) return;
  jitdump_ = {std::move(path), std::move(build_id)};
  has_jitdump_ = true;
  if (loaded_) read_new();  // an agent was attached after the first sample in generated code
}

std::optional<JitFile> JitObject::find_file(const Source& source, JitFile::Format format) const {
  // The recorder's copy comes first, since another process with the same id may have replaced the original.
  std::vector<std::string> candidates{cached_path(*options_, source.build_id, "map"), options_->symfs + source.path};
  if (options_->this_machine) {
    const std::string inside = format == JitFile::Format::kPerfMap ? perf_map_path_inside(pid_) : source.path;
    candidates.push_back(fmt::format("/proc/{}/root{}", pid_, inside));
  }
  for (const std::string& candidate : candidates)
    if (const auto status = regular_file_status(candidate); status && status->size > 0)
      return JitFile(format, candidate);
  return std::nullopt;
}

std::vector<JitFunction> JitObject::read_new(Source& source, JitFile::Format format) const {
  if (source.path.empty()) return {};
  if (!source.file) source.file = find_file(source, format);
  if (!source.file) return {};
  std::vector<JitFunction> functions;
  // A file that has gone, as it may with its process, is looked for again next time. Its names stay.
  if (!source.file->read_new(may_grow_, functions)) source.file.reset();
  if (!functions.empty()) source.has_functions = true;
  return functions;
}

// The caller has the lock to itself.
bool JitObject::read_new() const {
  std::vector<JitFunction> functions = read_new(jitdump_, JitFile::Format::kJitdump);
  if (jitdump_.has_functions)
    std::stable_sort(functions.begin(), functions.end(), [](const auto& a, const auto& b) { return a.time < b.time; });
  else
    functions = read_new(map_, JitFile::Format::kPerfMap);
  bool grew = false;
  for (JitFunction& function : functions) {
    function.time = clock_.load_time(function.time);
    if (code_.add(std::move(function))) grew = true;
  }
  return grew;
}

std::shared_lock<std::shared_mutex> JitObject::lock_loaded() const {
  if (!loaded_) {
    const std::lock_guard lock(mutex_);
    if (!loaded_) read_new();
    loaded_ = true;
  }
  return std::shared_lock(mutex_);
}

bool JitObject::refresh() {
  const std::lock_guard lock(mutex_);
  return loaded_ && read_new();
}

uint64_t JitObject::offset_at_time(uint64_t address, uint64_t time) const {
  const auto lock = lock_loaded();
  return code_.offset_at_time(address, time);
}

std::optional<JitObject::Dumped> JitObject::dumped_at(uint64_t address, uint64_t time) const {
  if (!has_jitdump_) return std::nullopt;
  if (options_->reads_processes) {
    const std::lock_guard lock(mutex_);
    read_new();  // the sample is newer than our last look
  }
  return dumped_at_offset(offset_at_time(address, time));
}

std::optional<JitObject::Dumped> JitObject::dumped_at_offset(uint64_t offset) const {
  const auto lock = lock_loaded();
  const JitCode::Function* function = code_.function_at_offset(offset);
  if (!function) return std::nullopt;
  return Dumped{function->address, function->symbol.address, function->parts};
}

std::string JitObject::read_dump(JitdumpParts::Extent extent) const {
  const auto lock = lock_loaded();
  return extent.size > 0 && jitdump_.file ? jitdump_.file->read_part(extent) : "";
}

bool JitObject::names_any(uint64_t start, uint64_t end) const {
  const auto lock = lock_loaded();
  return code_.overlaps(start, end);
}

MachineCode JitObject::code_of(const Symbol& symbol) const {
  const std::optional<Dumped> function = dumped_at_offset(symbol.address);
  if (!function) return {};
  return {read_dump(function->parts.code), function->address, function->parts.machine};
}

std::unique_ptr<DebugInfo> JitObject::load_debug_info() const { return std::make_unique<JitLines>(*this); }

bool JitObject::changes_with_time() const {
  const auto lock = lock_loaded();
  return code_.changes_with_time();
}

uint64_t JitObject::shown_offset(uint64_t offset) const {
  const auto lock = lock_loaded();
  return code_.address_of_offset(offset);
}

const Symbol* JitObject::find(uint64_t offset) const {
  const auto lock = lock_loaded();
  return code_.symbol_at_offset(offset);
}

const Error& JitObject::problem() const {
  const auto lock = lock_loaded();
  return code_.empty() ? without_list_ : not_listed_;
}

std::vector<SourceFile> JitObject::source_files() const {
  const auto lock = lock_loaded();
  // A file that has gone since it was read is left out, like one that was never found.
  const auto map_whole = [](const Source& source) {
    return source.file ? Mapping::of_file(source.file->path()).value_or({}) : Mapping();
  };
  const Snapshots& whole = snapshots_.get([&] { return Snapshots{map_whole(map_), map_whole(jitdump_)}; });
  std::vector<SourceFile> files;
  if (whole.map.size() > 0) files.push_back({"map", map_.path, map_.build_id, whole.map.bytes()});
  if (whole.jitdump.size() > 0) files.push_back({"map", jitdump_.path, jitdump_.build_id, whole.jitdump.bytes()});
  return files;
}

}  // namespace sonde::symbols
