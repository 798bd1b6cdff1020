#include "sonde/capture/topology.h"

#include <algorithm>

#include "pmu.h"
#include "sonde/base/text.h"

namespace sonde::capture {
namespace {

using perfdata::Topology;

// Old kernels, virtual machines and offline CPUs each lack some of these files.
std::string text_in(const std::string& folder, std::string_view name) {
  return read_trimmed(fmt::format("{}/{}", folder, name)).value_or("");
}

int number_in(const std::string& folder, std::string_view name) {
  return parse_integer<int>(text_in(folder, name)).value_or(kUnknownPart);
}

// The N of each entry PREFIXN, in order.
std::vector<int> numbers_after(std::string_view prefix, const std::string& folder) {
  std::vector<int> numbers;
  for (const std::string& name : list_directory(folder).value_or({}))
    if (const auto number = name.starts_with(prefix) ? parse_integer<int>(name.substr(prefix.size())) : std::nullopt)
      numbers.push_back(*number);
  std::ranges::sort(numbers);
  return numbers;
}

std::string cpu_folder(const Kernel& kernel, int cpu) { return fmt::format("{}/cpu{}", kernel.cpu_root, cpu); }

std::vector<std::string> cache_folders(const Kernel& kernel, int cpu) {
  const std::string parent = cpu_folder(kernel, cpu) + "/cache";
  std::vector<std::string> folders;
  for (const int index : numbers_after("index", parent)) folders.push_back(fmt::format("{}/index{}", parent, index));
  return folders;
}

int first_cpu_in(std::string_view list) {
  return parse_integer<int>(list.substr(0, list.find_first_of(",-"))).value_or(kUnknownPart);
}

void add_caches(const Kernel& kernel, int cpu, std::vector<Topology::Cache>& caches) {
  for (const std::string& folder : cache_folders(kernel, cpu)) {
    std::string cpus = text_in(folder, "shared_cpu_list");
    if (first_cpu_in(cpus) != cpu) continue;
    const auto count = [&](std::string_view name) -> uint32_t { return std::max(number_in(folder, name), 0); };
    caches.push_back({count("level"), count("coherency_line_size"), count("number_of_sets"),
                      count("ways_of_associativity"), text_in(folder, "type"), text_in(folder, "size"),
                      std::move(cpus)});
  }
}

// Each line is "Node 0 MemTotal: 123 kB".
Topology::Node read_node(const std::string& root, int number) {
  const std::string folder = fmt::format("{}/node{}", root, number);
  Topology::Node node{static_cast<uint32_t>(number), 0, 0, text_in(folder, "cpulist")};
  const std::string memory = text_in(folder, "meminfo");
  for (std::string_view line : split(memory, '\n')) {
    const std::string_view label = take_until(line, ':');
    line = trim(line);
    const uint64_t kilobytes = parse_integer<uint64_t>(take_until(line, ' ')).value_or(0);
    if (label.ends_with("MemTotal")) node.total_kb = kilobytes;
    if (label.ends_with("MemFree")) node.free_kb = kilobytes;
  }
  return node;
}

}  // namespace

int topology_number(const Kernel& kernel, int cpu, std::string_view name) {
  return number_in(cpu_folder(kernel, cpu) + "/topology", name);
}

int node_of(const Kernel& kernel, int cpu) {
  const std::vector<int> nodes = numbers_after("node", cpu_folder(kernel, cpu));
  return nodes.empty() ? 0 : nodes.front();  // a kernel without NUMA has one
}

CachePlace cache_of(const Kernel& kernel, int cpu, std::optional<int> level) {
  CachePlace found;
  for (const std::string& folder : cache_folders(kernel, cpu)) {
    const int own = number_in(folder, "level");
    // As in perf, a cache goes by its first CPU.
    if (level ? own == *level : own > found.level) found = {own, first_cpu_in(text_in(folder, "shared_cpu_list"))};
  }
  return found;
}

Topology read_topology(const Kernel& kernel, const EventSources& sources, uint32_t cpus_available) {
  Topology topology;
  for (int cpu = 0; cpu < static_cast<int>(cpus_available); ++cpu) {
    const std::string folder = cpu_folder(kernel, cpu) + "/topology";
    topology.cpus.push_back(
        {number_in(folder, "core_id"), number_in(folder, "physical_package_id"), number_in(folder, "die_id")});
    const auto add_if_first = [&](std::string_view name, std::vector<std::string>& lists) {
      if (std::string list = text_in(folder, name); first_cpu_in(list) == cpu) lists.push_back(std::move(list));
    };
    add_if_first("core_siblings_list", topology.sockets);
    add_if_first("thread_siblings_list", topology.cores);
    if (topology.cpus.back().die != kUnknownPart) add_if_first("die_cpus_list", topology.dies);
    add_caches(kernel, cpu, topology.caches);
  }
  std::ranges::stable_sort(topology.caches, {}, &Topology::Cache::level);
  const std::string node_root = fmt::format("{}/node", directory_name(kernel.cpu_root));
  for (const int node : numbers_after("node", node_root)) topology.nodes.push_back(read_node(node_root, node));
  for (const Pmu& pmu : Pmu::load_hybrid(sources.pmu_root))
    topology.core_types.push_back({pmu.name(), text_in(sources.pmu_root + '/' + pmu.name(), "cpus")});
  return topology;
}

}  // namespace sonde::capture
