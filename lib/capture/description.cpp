#include "sonde/capture/description.h"

#include <fcntl.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <bit>
#include <ctime>
#include <map>
#include <set>

#include "sonde/base/file.h"
#include "sonde/base/text.h"
#include "sonde/capture/kernel.h"
#include "sonde/capture/limits.h"
#include "tracepoints.h"

namespace sonde::capture {
namespace {

// The first CPU's part only: the kernel is slow to produce the rest on a large machine.
std::map<std::string, std::string, std::less<>> first_cpu_facts() {
  std::map<std::string, std::string, std::less<>> facts;
  char text[1024];
  auto fd = open_file("/proc/cpuinfo", O_RDONLY);
  if (!fd) return facts;
  const auto size = read_fully(fd->get(), text, sizeof text);
  if (!size) return facts;
  for (std::string_view line : split({text, *size}, '\n')) {
    const std::string_view key = trim(take_until(line, ':'));
    facts.emplace(key, trim(line));
  }
  return facts;
}

template <typename Size>
void append_sized(std::string& out, std::string_view text) {
  append_bytes(out, static_cast<Size>(text.size()));
  out += text;
}

}  // namespace

// What cannot be read is left empty, which in a recording means that it does not say.
void describe_host(const EventSources& sources, perfdata::Metadata& metadata) {
  if (utsname names{}; ::uname(&names) == 0) {
    metadata.hostname = names.nodename;
    metadata.os_release = names.release;
    metadata.arch = names.machine;
  }
  const Kernel kernel;
  if (const auto cpus = kernel.present_cpus(); cpus && !cpus->empty()) metadata.cpus_available = cpus->back() + 1;
  if (const auto cpus = kernel.online_cpus()) metadata.cpus_online = cpus->size();
  if (struct sysinfo memory{}; ::sysinfo(&memory) == 0)
    metadata.total_memory_kb = uint64_t{memory.totalram} * memory.mem_unit / 1024;
  auto cpu = first_cpu_facts();
  metadata.cpu_description = cpu["model name"];
  if (cpu.contains("vendor_id"))
    metadata.cpu_id = fmt::format("{},{},{},{}", cpu["vendor_id"], cpu["cpu family"], cpu["model"], cpu["stepping"]);
  else if (auto arm_id = read_trimmed(kernel.cpu_root + "/cpu0/regs/identification/midr_el1"))
    metadata.cpu_id = arm_id.take();
  for (const std::string& name : list_directory(sources.pmu_root).value_or({}))
    if (const auto type = parse_integer<uint32_t>(read_trimmed(sources.pmu_root + '/' + name + "/type").value_or("")))
      metadata.pmus.emplace_back(*type, name);
}

uint64_t clock_nanos(int clock) {
  timespec now{};
  ::clock_gettime(clock, &now);
  return now.tv_sec * kNanosPerSecond + now.tv_nsec;
}

void describe_clock(int clock, perfdata::Metadata& metadata) {
  if (timespec step{}; ::clock_getres(clock, &step) == 0) metadata.clock_resolution_nanos = step.tv_nsec;
  metadata.clock = {static_cast<uint32_t>(clock), clock_nanos(CLOCK_REALTIME), clock_nanos(clock)};
}

std::string TracingData::encode() const {
  using namespace std::string_view_literals;
  // Readers insist on a page header, though samples are not stored in pages.
  constexpr std::string_view kPlainPageHeader =
      "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
      "\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
      "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
      "\tfield: char data;\toffset:16;\tsize:4080;\tsigned:0;\n";
  constexpr std::string_view kMagicAndVersion = "\x17\x08\x44tracing0.6\0"sv;
  std::string out(kMagicAndVersion);
  append_bytes(out, uint8_t{std::endian::native == std::endian::big});
  append_bytes(out, uint8_t{sizeof(long)});
  append_bytes(out, static_cast<uint32_t>(page_size()));
  out.append("header_page\0"sv);
  append_sized<uint64_t>(out, page_header.empty() ? kPlainPageHeader : page_header);
  out.append("header_event\0"sv);
  append_sized<uint64_t>(out, event_header);

  std::map<std::string_view, std::vector<std::string_view>> systems;
  for (const TracepointFormat& format : formats) systems[format.system].push_back(format.text);
  const auto append_formats = [&](const std::vector<std::string_view>& texts) {
    append_bytes(out, static_cast<uint32_t>(texts.size()));
    for (const std::string_view text : texts) append_sized<uint64_t>(out, text);
  };
  append_formats(systems["ftrace"]);
  systems.erase("ftrace");
  append_bytes(out, static_cast<uint32_t>(systems.size()));
  for (const auto& [system, texts] : systems) {
    out.append(system).push_back('\0');
    append_formats(texts);
  }
  append_sized<uint32_t>(out, "");  // kallsyms
  append_sized<uint32_t>(out, printk_formats);
  append_sized<uint64_t>(out, "");  // task names
  return out;
}

Result<TracingData> read_tracing_data(const std::vector<Event>& events, const EventSources& sources) {
  std::set<std::string> wanted;
  for (const Event& event : events)
    if (!event.tracepoint.empty() && !event.hidden) wanted.insert(event.tracepoint);
  TracingData data;
  if (wanted.empty()) return data;
  const std::string folder = SONDE_TRY(tracepoint_folder(sources));
  for (const std::string& name : wanted)
    data.formats.push_back(
        {std::string(directory_name(name)), SONDE_TRY(read_file(fmt::format("{}/{}/format", folder, name)))});
  // Readers can do without these three, and a user may be allowed the formats alone.
  data.page_header = read_file(folder + "/header_page").value_or("");
  data.event_header = read_file(folder + "/header_event").value_or("");
  data.printk_formats = read_file(folder + "/../printk_formats").value_or("");
  return data;
}

}  // namespace sonde::capture
