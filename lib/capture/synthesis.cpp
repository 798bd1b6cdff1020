#include "sonde/capture/synthesis.h"

#include <sys/mman.h>
#include <sys/sysmacros.h>

#include <algorithm>

#include <sys/stat.h>
#include "moved_text.h"
#include "sonde/base/file.h"
#include "sonde/base/kallsyms.h"
#include "sonde/base/text.h"

namespace sonde::capture {
namespace {

struct KernelModule {
  std::string name;
  uint64_t start;
  uint64_t size;
};

std::vector<KernelModule> loaded_modules() {
  std::vector<KernelModule> modules;
  const auto text = read_file("/proc/modules");
  if (!text) return modules;  // a kernel built without them
  for (const std::string_view line : split(*text, '\n')) {
    enum { kName, kSize, kUses, kUsers, kState, kAddress, kFieldsNeeded };
    const std::vector<std::string_view> fields = split(line, ' ');
    if (fields.size() < kFieldsNeeded) continue;
    const auto start = parse_integer<uint64_t>(fields[kAddress], 16);
    const auto size = parse_integer<uint64_t>(fields[kSize]);
    if (start && size && *start != 0) modules.push_back({fmt::format("[{}]", fields[kName]), *start, *size});
  }
  std::sort(modules.begin(), modules.end(), [](const auto& a, const auto& b) { return a.start < b.start; });
  // The size counts the module's data too, which newer kernels place elsewhere.
  for (size_t index = 1; index < modules.size(); ++index)
    modules[index - 1].size = std::min(modules[index - 1].size, modules[index].start - modules[index - 1].start);
  return modules;
}

// "START-END rwxp OFFSET MAJOR:MINOR INODE   PATH". The path is a view of `line`.
std::optional<perfdata::MapRecord> parse_maps_line(std::string_view line) {
  constexpr size_t kLongestPath = 4096;
  enum { kReadable, kWritable, kExecutable, kShared, kAccessLetters };
  const auto start = parse_integer<uint64_t>(take_until(line, '-'), 16);
  const auto end = parse_integer<uint64_t>(take_until(line, ' '), 16);
  const std::string_view access = take_until(line, ' ');
  const auto offset = parse_integer<uint64_t>(take_until(line, ' '), 16);
  const auto device_major = parse_integer<uint32_t>(take_until(line, ':'), 16);
  const auto device_minor = parse_integer<uint32_t>(take_until(line, ' '), 16);
  const auto inode = parse_integer<uint64_t>(take_until(line, ' '));
  if (!start || !end || !offset || !device_major || !device_minor || !inode) return std::nullopt;
  if (*end <= *start || access.size() < kAccessLetters) return std::nullopt;
  line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));

  perfdata::MapRecord map{.start = *start, .length = *end - *start, .file_offset = *offset, .inode = *inode};
  map.device = makedev(*device_major, *device_minor);
  map.path = line.empty() ? "//anon" : line.substr(0, kLongestPath);
  map.executable = access[kExecutable] == 'x';
  if (access[kReadable] == 'r') map.protection |= PROT_READ;
  if (access[kWritable] == 'w') map.protection |= PROT_WRITE;
  if (map.executable) map.protection |= PROT_EXEC;
  map.flags = access[kShared] == 's' ? MAP_SHARED : MAP_PRIVATE;
  return map;
}

}  // namespace

void Synthesizer::append_kernel_map(std::string& out, uint64_t start, uint64_t size, uint64_t offset,
                                    std::string_view name) const {
  const perfdata::MapRecord map{
      .pid = -1, .start = start, .length = size, .file_offset = offset, .path = name, .kernel = true};
  perfdata::append_map(out, layout_, map, {.id = id_});
}

std::string Synthesizer::kernel(const std::string& kallsyms) const {
  const std::optional<KernelTextStart> text = read_kernel_text_start(kallsyms);
  if (!text) return "";
  const uint64_t start = text->address;
  const std::vector<KernelModule> modules = loaded_modules();
  // Where the code ends is at the far end of kallsyms. The map need only cover it and stop short of other code.
  constexpr uint64_t kMoreThanAnyKernel = uint64_t{128} << 20;
  uint64_t size = std::min(kMoreThanAnyKernel, UINT64_MAX - start);
#ifdef __x86_64__
  constexpr uint64_t kModuleArea = 0xffffffffc0000000;
  if (start < kModuleArea) size = std::min(size, kModuleArea - start);
#endif
  for (const KernelModule& module : modules)
    if (module.start > start) size = std::min(size, module.start - start);
  std::string records;
  append_kernel_map(records, start, size, start, fmt::format("[kernel.kallsyms]{}", text->symbol));
  for (const KernelModule& module : modules) append_kernel_map(records, module.start, module.size, 0, module.name);
  return records;
}

std::string Synthesizer::name(Thread thread, std::string_view comm) const {
  std::string record;
  perfdata::append_comm(record, layout_, {thread.pid, thread.tid, comm},
                        {.pid = thread.pid, .tid = thread.tid, .id = id_});
  return record;
}

std::string Synthesizer::process(std::span<const Thread> threads, bool data, bool with_maps) const {
  const int pid = threads.front().pid;
  std::string records;
  std::string map_text;
  // What cannot be read has exited, or is another user's.
  const auto add = [&](int tid) {
    const std::string folder = fmt::format("/proc/{}/task/{}", pid, tid);
    auto comm = read_file(folder + "/comm");
    if (!comm || comm->empty()) return;
    comm->pop_back();  // the newline
    records += name({pid, tid}, *comm);
    // A main thread that has exited shows no maps, so any thread may have to supply them.
    if (!map_text.empty() || !with_maps) return;
    if (auto text = read_file(folder + "/maps")) map_text = text.take();
  };
  add(pid);
  for (const Thread& thread : threads)
    if (thread.tid != pid) add(thread.tid);
  return records + maps(pid, map_text, data);
}

std::string Synthesizer::namespaces(Thread thread) const {
  std::vector<uint64_t> links;
  for (const std::string_view name : perfdata::kNamespaceNames) {
    struct stat info {};  // 0 for a kind that this kernel lacks
    ::stat(fmt::format("/proc/{}/task/{}/ns/{}", thread.pid, thread.tid, name).c_str(), &info);
    links.insert(links.end(), {info.st_dev, info.st_ino});
  }
  std::string record;
  perfdata::append_namespaces(record, layout_, {thread.pid, thread.tid, perfdata::Words::of(links)},
                              {.pid = thread.pid, .tid = thread.tid, .id = id_});
  return record;
}

std::string Synthesizer::cgroups() const {
  const Result<std::map<std::string, uint64_t>> all = list_cgroups();
  std::string records;
  if (!all) return records;
  for (const auto& [path, id] : *all) perfdata::append_cgroup(records, layout_, {id, path}, {.id = id_});
  return records;
}

std::string Synthesizer::maps(int pid, std::string_view text, bool data) const {
  std::string records;
  std::optional<perfdata::MapRecord> head;  // of the last file
  for (const std::string_view line : split(text, '\n')) {
    std::optional<perfdata::MapRecord> map = parse_maps_line(line);
    if (!map) continue;
    const bool has_lasting_file = map->inode != 0 && !map->path.ends_with(" (deleted)");
    if (has_lasting_file && map->file_offset == 0) head = map;
    if (!has_lasting_file && map->executable && head) map = replaced_text(pid, *head, *map).value_or(*map);
    const bool is_wanted_data = data && (map->protection & PROT_READ);
    if (!map->executable && !is_wanted_data) continue;
    map->pid = pid;
    map->tid = pid;
    perfdata::append_map(records, layout_, *map, {.pid = pid, .tid = pid, .id = id_});
  }
  return records;
}

}  // namespace sonde::capture
