#include "sonde/capture/synthesis.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "sonde/base/file.h"
#include "sonde/base/text.h"

namespace sonde::capture {
namespace {

struct KernelModule {
  std::string name;
  uint64_t start, size;
};

std::vector<KernelModule> loaded_modules() {
  std::vector<KernelModule> modules;
  const std::string text = read_file("/proc/modules").value_or("");
  for (const std::string_view line : split(text, '\n')) {
    const std::vector<std::string_view> fields = split(line, ' ');
    if (fields.size() < 6) continue;
    const uint64_t start = parse_integer<uint64_t>(fields[5], 16).value_or(0);
    if (start)
      modules.push_back({fmt::format("[{}]", fields[0]), start, parse_integer<uint64_t>(fields[1]).value_or(0)});
  }
  std::sort(modules.begin(), modules.end(), [](const auto& a, const auto& b) { return a.start < b.start; });
  // The size counts the module's data too, which newer kernels place elsewhere.
  for (size_t index = 1; index < modules.size(); ++index)
    modules[index - 1].size = std::min(modules[index - 1].size, modules[index].start - modules[index - 1].start);
  return modules;
}

uint64_t hex_field(std::string_view& text, char separator) {
  return parse_integer<uint64_t>(take_until(text, separator), 16).value_or(0);
}

}  // namespace

// Reading all of kallsyms takes tens of milliseconds, but _text is among its first lines.
uint64_t kernel_text_address() {
  auto fd = open_file("/proc/kallsyms", O_RDONLY);
  if (!fd) return 0;
  constexpr size_t kGiveUpAfter = size_t{256} << 10;
  std::string text;
  char chunk[1024];
  for (ssize_t size = 0; text.size() < kGiveUpAfter && (size = ::read(fd->get(), chunk, sizeof chunk)) > 0;) {
    const size_t searched = text.size() - std::min<size_t>(text.size(), 8);
    text.append(chunk, size);
    const size_t found = text.find(" _text\n", searched);
    if (found == std::string::npos) continue;
    std::string_view line = std::string_view(text).substr(text.rfind('\n', found) + 1);
    return hex_field(line, ' ');
  }
  return 0;
}

void Synthesizer::append_kernel_map(std::string& out, uint64_t start, uint64_t size, uint64_t offset,
                                    std::string_view name) const {
  const int32_t task[] = {-1, 0};
  const uint64_t range[] = {start, size, offset};
  std::string body(bytes_of(task));
  body.append(bytes_of(range)).append(name).push_back('\0');
  layout_.append(out, PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL, body, {.id = id_});
}

std::string Synthesizer::kernel() const {
  const uint64_t start = kernel_text_address();
  if (start == 0) return "";
  const std::vector<KernelModule> modules = loaded_modules();
  // Where the code ends is at the far end of kallsyms. The map need only cover it and stop short of other code.
  uint64_t size = std::min(uint64_t{128} << 20, ~start);
#ifdef __x86_64__
  constexpr uint64_t kModuleArea = 0xffffffffc0000000;
  if (start < kModuleArea) size = std::min(size, kModuleArea - start);
#endif
  for (const KernelModule& module : modules)
    if (module.start > start) size = std::min(size, module.start - start);
  std::string records;
  append_kernel_map(records, start, size, start, "[kernel.kallsyms]_text");
  for (const KernelModule& module : modules) append_kernel_map(records, module.start, module.size, 0, module.name);
  return records;
}

std::string Synthesizer::name(Thread thread, std::string_view comm) const {
  std::string body(bytes_of(thread)), record;
  body.append(comm).push_back('\0');
  layout_.append(record, PERF_RECORD_COMM, 0, body, {.pid = thread.pid, .tid = thread.tid, .id = id_});
  return record;
}

std::string Synthesizer::process(std::span<const Thread> threads, bool data) const {
  const int pid = threads.front().pid;
  std::string records, map_text;
  const auto add = [&](int tid) {
    const std::string folder = fmt::format("/proc/{}/task/{}", pid, tid);
    auto comm = read_file(folder + "/comm");
    if (!comm || comm->empty()) return;
    comm->pop_back();
    records += name({pid, tid}, *comm);
    // A main thread that has exited shows no maps, so any thread may have to supply them.
    if (map_text.empty()) map_text = read_file(folder + "/maps").value_or("");
  };
  add(pid);
  for (const Thread& thread : threads)
    if (thread.tid != pid) add(thread.tid);
  return records + maps(pid, map_text, data);
}

std::string Synthesizer::maps(int pid, std::string_view text, bool data) const {
  constexpr size_t kLongestPath = 4096;
  std::string records;
  for (std::string_view line : split(text, '\n')) {
    std::string_view range = take_until(line, ' ');
    const uint64_t start = hex_field(range, '-'), end = hex_field(range, ' ');
    const std::string_view access = take_until(line, ' ');
    if (access.size() < 4 || end <= start) continue;
    const bool is_code = access[2] == 'x';
    if (!is_code && !(data && access[0] == 'r')) continue;
    const uint64_t offset = hex_field(line, ' ');
    const uint32_t device[] = {static_cast<uint32_t>(hex_field(line, ':')),
                               static_cast<uint32_t>(hex_field(line, ' '))};
    const uint64_t inode = parse_integer<uint64_t>(take_until(line, ' ')).value_or(0);
    line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
    const std::string_view path = line.empty() ? "//anon" : line.substr(0, kLongestPath);

    const uint64_t place[] = {start, end - start, offset};
    std::string body(bytes_of(Thread{pid, pid}));
    body.append(bytes_of(place));
    body.append(bytes_of(device)).append(bytes_of(inode)).append(8, '\0');
    const uint16_t misc = PERF_RECORD_MISC_USER | (is_code ? 0 : PERF_RECORD_MISC_MMAP_DATA);
    const int32_t modes[] = {
        (access[0] == 'r' ? PROT_READ : 0) | (access[1] == 'w' ? PROT_WRITE : 0) | (is_code ? PROT_EXEC : 0),
        access[3] == 's' ? MAP_SHARED : MAP_PRIVATE};
    body.append(bytes_of(modes)).append(path).push_back('\0');
    layout_.append(records, PERF_RECORD_MMAP2, misc, body, {.pid = pid, .tid = pid, .id = id_});
  }
  return records;
}

}  // namespace sonde::capture
