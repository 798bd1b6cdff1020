#include "sonde/report/header.h"

#include <ctime>

#include <algorithm>
#include "sonde/base/escape.h"
#include "sonde/base/text.h"
#include "sonde/perfdata/metadata.h"
#include "sonde/perfdata/topology.h"

namespace sonde::report {
namespace {

std::string bit_names(uint64_t bits, std::string_view names) {
  std::vector<std::string> set;
  for (const std::string_view name : split(names, ' ')) {
    if (bits & 1) set.emplace_back(name);
    bits >>= 1;
  }
  // perf has these out of their order.
  const std::vector<std::string_view> late =
      split("DATA_SRC WEIGHT PHYS_ADDR AUX CGROUP DATA_PAGE_SIZE CODE_PAGE_SIZE WEIGHT_STRUCT", ' ');
  std::ranges::stable_sort(set, {}, [&](const std::string& name) {
    const auto place = std::ranges::find(late, name);
    return place == late.end() ? -1 : place - late.begin();
  });
  return join(set, "|");
}

std::string describe_attr(const perf_event_attr& attr, std::string_view equals = " = ") {
  std::string text;
  const auto number = [&](std::string_view name, uint64_t value) {
    text += value ? fmt::format(", {}{}{}", name, equals, value) : "";
  };
  const auto hex = [&](std::string_view name, uint64_t value) {
    text += value ? fmt::format(", {}{}{:#x}", name, equals, value) : "";
  };
  const auto bits = [&](std::string_view name, uint64_t value, std::string_view names) {
    text += value ? fmt::format(", {}{}{}", name, equals, bit_names(value, names)) : "";
  };
  number("type", attr.type);
  number("size", attr.size);
  hex("config", attr.config);
  number("{ sample_period, sample_freq }", attr.sample_period);
  bits("sample_type", attr.sample_type,
       "IP TID TIME ADDR READ CALLCHAIN ID CPU PERIOD STREAM_ID RAW BRANCH_STACK REGS_USER STACK_USER WEIGHT DATA_SRC "
       "IDENTIFIER TRANSACTION REGS_INTR PHYS_ADDR AUX CGROUP DATA_PAGE_SIZE CODE_PAGE_SIZE WEIGHT_STRUCT");
  bits("read_format", attr.read_format, "TOTAL_TIME_ENABLED TOTAL_TIME_RUNNING ID GROUP LOST");
  // The bit fields follow read_format, from the lowest bit up.
  auto flags = load<uint64_t>(bytes_of(attr).data() + offsetof(perf_event_attr, read_format) + sizeof attr.read_format);
  for (const std::string_view name : split(
           "disabled inherit pinned exclusive exclude_user exclude_kernel exclude_hv exclude_idle mmap comm freq "
           "inherit_stat enable_on_exec task watermark precise_ip mmap_data sample_id_all exclude_host exclude_guest "
           "exclude_callchain_kernel exclude_callchain_user mmap2 comm_exec use_clockid context_switch write_backward "
           "namespaces ksymbol bpf_event aux_output cgroup text_poke build_id",
           ' ')) {
    const int width = name == "precise_ip" ? 2 : 1;
    number(name, flags & ((1 << width) - 1));
    flags >>= width;
  }
  bits("branch_sample_type", attr.branch_sample_type,
       "USER KERNEL HV ANY ANY_CALL ANY_RETURN IND_CALL ABORT_TX IN_TX NO_TX COND CALL_STACK IND_JUMP CALL NO_FLAGS "
       "NO_CYCLES TYPE_SAVE HW_INDEX PRIV_SAVE COUNTERS");
  hex("sample_regs_user", attr.sample_regs_user);
  number("sample_stack_user", attr.sample_stack_user);
  number("clockid", attr.clockid);
  hex("sample_regs_intr", attr.sample_regs_intr);
  number("sample_max_stack", attr.sample_max_stack);
  return text;
}

std::string seconds_text(uint64_t nanos) {
  return fmt::format("{}.{:06}", nanos / kNanosPerSecond, nanos % kNanosPerSecond / kNanosPerMicro);
}

std::string describe_group(const perfdata::EventGroup& group, const perfdata::Metadata& metadata) {
  std::vector<std::string> names;
  for (size_t index = group.leader; index < metadata.events.size() && names.size() < group.members; ++index)
    names.push_back(metadata.events[index].name);
  return printable((group.name == "{anon_group}" ? "" : group.name) + '{' + join(names, ",") + '}');
}

std::string describe_fields(const replay::EventFacts& event) {
  if (!event.format) return "(not a tracepoint)";
  std::vector<std::string> names;
  for (const tracefs::Field& field : event.format->own_fields()) names.push_back(field.name);
  return names.empty() ? "(no trace field)" : "trace_fields: " + printable(join(names, ","));
}

void print_topology(const perfdata::Topology& topology, Output& out) {
  for (const auto& [label, lists] :
       {std::pair{"sockets", &topology.sockets}, {"dies   ", &topology.dies}, {"threads", &topology.cores}})
    for (const std::string& cpus : *lists) out.print("# sibling {} : {}\n", label, printable(cpus));
  for (size_t number = 0; number < topology.cpus.size(); ++number) {
    const perfdata::Topology::Cpu& cpu = topology.cpus[number];
    const std::string die = topology.dies.empty() ? "" : fmt::format("Die ID {}, ", cpu.die);
    out.print("# CPU {}: Core ID {}, {}Socket ID {}\n", number, cpu.core, die, cpu.socket);
  }
  for (const perfdata::Topology::Node& node : topology.nodes)
    out.print("# node{0} meminfo  : total = {1} kB, free = {2} kB\n# node{0} cpu list : {3}\n", node.number,
              node.total_kb, node.free_kb, printable(node.cpus));
  if (!topology.caches.empty()) out.write("# CPU cache info:\n");
  for (const perfdata::Topology::Cache& cache : topology.caches)
    out.print("#  L{} {:<15} {:>8} [{}]\n", cache.level, printable(cache.type), printable(cache.size),
              printable(cache.cpus));
  if (!topology.core_types.empty()) out.write("# hybrid cpu system:\n");
  for (const perfdata::Topology::CoreType& type : topology.core_types)
    out.print("# {} cpu list : {}\n", printable(type.pmu), printable(type.cpus));
}

void print_events(replay::Recording& recording, Output& out) {
  const perfdata::Metadata& metadata = recording.metadata();
  for (uint32_t index = 0; index < metadata.events.size(); ++index) {
    const perfdata::Event& event = metadata.events[index];
    std::vector<std::string> ids;
    ids.reserve(event.ids.size());
    for (const uint64_t id : event.ids) ids.push_back(std::to_string(id));
    out.print("# event : name = {}, {}{}\n", printable(event.name),
              ids.empty() ? "" : ", id = { " + join(ids, ", ") + " }", describe_attr(event.attr));
  }
  for (const perfdata::EventGroup& group : metadata.groups) out.print("# group: {}\n", describe_group(group, metadata));
}

}  // namespace

void print_event_list(replay::Replay& replay, const EventListStyle& style, Output& out) {
  const perfdata::Metadata& metadata = replay.metadata();
  for (uint32_t index = 0; index < metadata.events.size(); ++index) {
    const auto group = std::ranges::find(metadata.groups, index, &perfdata::EventGroup::leader);
    if (style.groups && group != metadata.groups.end()) {
      out.print("{}\n", describe_group(*group, metadata));
      index += std::clamp<size_t>(group->members, 1, metadata.events.size()) - 1;
      continue;
    }
    const perf_event_attr& attr = metadata.events[index].attr;
    std::string facts;  // each after a comma
    if (style.attributes) facts = describe_attr(attr, ": ");
    if (style.rates && !style.attributes)
      facts = fmt::format(", sample_{}={}", attr.freq ? "freq" : "period", attr.sample_period);
    if (style.tracepoint_fields) facts += ", " + describe_fields(replay.setting().events[index]);
    if (!facts.empty()) facts.front() = ':';
    out.print("{}{}\n", printable(replay.event_name(index)), facts);
  }
}

void print_header(replay::Recording& recording, Output& out, bool with_topology) {
  const perfdata::Metadata& metadata = recording.metadata();
  const perfdata::FileFacts& facts = recording.reader().facts();
  const auto text = [&](std::string_view label, const std::string& value) {
    if (!value.empty()) out.print("# {} : {}\n", label, printable(value));
  };
  const auto number = [&](std::string_view label, uint64_t value, std::string_view unit = "") {
    if (value) out.print("# {} : {}{}\n", label, value, unit);
  };
  out.write("# ========\n");
  const time_t captured = facts.modified_at / static_cast<int64_t>(kNanosPerSecond);
  if (char date[32]; captured && ::ctime_r(&captured, date)) text("captured on   ", std::string(trim(date)));
  if (!facts.pipe_mode)
    out.print("# header version : 1\n# data offset    : {}\n# data size      : {}\n# feat offset    : {}\n",
              facts.data.offset, facts.data.size, facts.data.offset + facts.data.size);
  text("hostname", metadata.hostname);
  text("os release", metadata.os_release);
  text("perf version", metadata.version);
  text("unwinder", metadata.unwinder);
  text("arch", metadata.arch);
  number("nrcpus online", metadata.cpus_online);
  number("nrcpus avail", metadata.cpus_available);
  text("cpudesc", metadata.cpu_description);
  text("cpuid", metadata.cpu_id);
  number("total memory", metadata.total_memory_kb, " kB");
  if (!metadata.command_line.empty()) text("cmdline", join(metadata.command_line, " ") + ' ');
  print_events(recording, out);
  if (with_topology) print_topology(perfdata::decode_topology(metadata, facts.swapped), out);
  std::vector<std::string> pmus;
  pmus.reserve(metadata.pmus.size());
  for (const auto& [type, name] : metadata.pmus) pmus.push_back(fmt::format("{} = {}", printable(name), type));
  if (!pmus.empty()) out.print("# pmu mappings: {}\n", join(pmus, ", "));
  if (metadata.last_sample_time)
    out.print("# time of first sample : {}\n# time of last sample : {}\n# sample duration : {:10.3f} ms\n",
              seconds_text(metadata.first_sample_time), seconds_text(metadata.last_sample_time),
              static_cast<double>(metadata.last_sample_time - metadata.first_sample_time) / kNanosPerMilli);
  if (const auto& zstd = metadata.compression)
    out.print("# compressed : Zstd, level = {}, ratio = {}\n", zstd->level, zstd->ratio);
  if (const auto& clock = metadata.clock)
    out.print("# clockid: {}\n# reference time: {} (TOD) = {}\n", clock->clock_id, seconds_text(clock->wall_nanos),
              seconds_text(clock->clock_nanos));
  out.write("# ========\n#\n");
}

void write_header_json(const perfdata::Metadata& metadata, JsonWriter& json) {
  json.begin_object().field("hostname", metadata.hostname).field("os_release", metadata.os_release);
  json.field("recorder", metadata.version).field("arch", metadata.arch).field("cpu", metadata.cpu_description);
  if (!metadata.unwinder.empty()) json.field("unwinder", metadata.unwinder);
  json.field("cpus_online", metadata.cpus_online).key("command_line").begin_array();
  for (const std::string& word : metadata.command_line) json.value(word);
  json.end_array().end_object();
}

std::string describe_recording(const perfdata::Metadata& metadata) {
  std::vector<std::string> events;
  events.reserve(metadata.events.size());
  for (const perfdata::Event& event : metadata.events) events.push_back(event.name);
  const uint64_t nanos = metadata.last_sample_time - metadata.first_sample_time;
  const std::pair<std::string_view, std::string> facts[] = {
      {"command", join(metadata.command_line, " ")},
      {"events", join(events, ", ")},
      {"duration", nanos ? fmt::format("{:.3f} s", static_cast<double>(nanos) / kNanosPerSecond) : ""},
      {"host", metadata.hostname},
      {"kernel", metadata.os_release},
      {"arch", metadata.arch},
      {"processor", metadata.cpu_description},
      {"CPUs", metadata.cpus_online ? std::to_string(metadata.cpus_online) : ""},
      {"recorder", metadata.version},
      {"unwinder", metadata.unwinder}};
  std::string text;
  for (const auto& [name, value] : facts)
    if (!value.empty()) text += fmt::format("{:<11}{}\n", name, value);
  return text;
}

}  // namespace sonde::report
