// Machines with hardware counters, four CPUs each. Their perf_event_open refuses what Linux refuses, with its errno.
#pragma once

#include <ctime>

#include <algorithm>

#include "fake_kernel.h"
#include "sonde/capture/event.h"

namespace sonde::testing {

enum class Cpu { kIntelServer, kIntelHybrid, kAmd, kArmBigLittle };

struct Hardware {
  using Release = std::pair<int, int>;
  static constexpr Release kOld{5, 15}, kNew{6, 12};

  Cpu cpu;
  Release release = kNew;

  bool has_core_types() const { return cpu == Cpu::kIntelHybrid || cpu == Cpu::kArmBigLittle; }
  friend void PrintTo(const Hardware& hardware, std::ostream* out) {
    constexpr const char* kNames[] = {"IntelServer", "IntelHybrid", "Amd", "ArmBigLittle"};
    *out << kNames[static_cast<int>(hardware.cpu)] << '_' << hardware.release.first << '_' << hardware.release.second;
  }
};

inline std::vector<Hardware> all_hardware() {
  std::vector<Hardware> all;
  for (const Cpu cpu : {Cpu::kIntelServer, Cpu::kIntelHybrid, Cpu::kAmd, Cpu::kArmBigLittle})
    for (const Hardware::Release& release : {Hardware::kOld, Hardware::kNew}) all.push_back({cpu, release});
  return all;
}

// Of two types of core, one has CPUs 0 and 1, and the other 2 and 3. The server's two sockets are divided likewise.
class FakeHardware : public FakeKernel {
 public:
  static constexpr int kCpus = 4;
  static constexpr size_t kCounters = 4;
  static constexpr uint32_t kFirstImcType = 20;

  explicit FakeHardware(Hardware hardware) : FakeKernel(kCpus), hardware_(hardware) {
    add_pmus();
    for (int cpu = 0; cpu < kCpus; ++cpu) add_topology(cpu);
    check_ = [this](const perf_event_attr& attr, const capture::Place& place) { return check(attr, place); };
  }

  capture::EventSources sources() {
    return {.pmu_root = tree_.path() + "/pmus",
            .tracefs_root = [this] { return Result<std::string>(tree_.path() + "/tracing"); },
            .vendor_names = false,
            .kernel = kernel()};
  }

  // Whether the event counts while its task is on that CPU.
  bool counts_on(const Event& event, int cpu) const {
    const Pmu* const pmu = pmu_for(event.attr, event.place.cpu);
    return (event.place.cpu == capture::kAnyCpu || event.place.cpu == cpu) && (!pmu || pmu->has(cpu));
  }

 private:
  struct Pmu {
    uint32_t type;
    bool is_core;
    int first_cpu, last_cpu;
    bool has_topdown;

    bool has(int cpu) const { return cpu == capture::kAnyCpu || (cpu >= first_cpu && cpu <= last_cpu); }
  };

  bool is_before(int major, int minor) const { return hardware_.release < Hardware::Release(major, minor); }
  bool is_arm() const { return hardware_.cpu == Cpu::kArmBigLittle; }

  void add_pmu(const std::string& name, const Pmu& pmu) {
    const auto write = [&](const std::string& file, std::string_view text) {
      tree_.write(fmt::format("pmus/{}/{}", name, file), fmt::format("{}\n", text));
    };
    pmus_.push_back(pmu);
    write("type", std::to_string(pmu.type));
    write("format/event", "config:0-7");
    write("format/umask", "config:8-15");
    if (pmu.is_core && hardware_.has_core_types()) write("cpus", fmt::format("{}-{}", pmu.first_cpu, pmu.last_cpu));
    if (!pmu.is_core) write("cpumask", "0,2");
    if (!pmu.is_core) write("events/cas_count_read", "event=0x04,umask=0x0f");
    if (!pmu.has_topdown) return;
    write("events/slots", "event=0x00,umask=0x4");
    write("events/topdown-retiring", "event=0x00,umask=0x80");
    write("events/topdown-bad-spec", "event=0x00,umask=0x81");
  }

  void add_pmus() {
    tree_.write("tracing/events/sched/sched_switch/id", "300\n");
    switch (hardware_.cpu) {
      case Cpu::kIntelServer:
        add_pmu("cpu", {PERF_TYPE_RAW, true, 0, 3, true});
        add_pmu("uncore_imc_0", {kFirstImcType, false, 0, 3, false});
        add_pmu("uncore_imc_1", {kFirstImcType + 1, false, 0, 3, false});
        break;
      case Cpu::kIntelHybrid:
        add_pmu("cpu_core", {PERF_TYPE_RAW, true, 0, 1, true});
        add_pmu("cpu_atom", {10, true, 2, 3, false});
        break;
      case Cpu::kAmd:
        add_pmu("cpu", {PERF_TYPE_RAW, true, 0, 3, false});
        break;
      case Cpu::kArmBigLittle:
        add_pmu("armv8_cortex_a55", {8, true, 0, 1, false});
        add_pmu("armv8_cortex_a76", {9, true, 2, 3, false});
        break;
    }
  }

  void add_topology(int cpu) {
    const auto write = [&](std::string_view file, const auto& value) {
      sysfs().write(fmt::format("cpu{}/{}", cpu, file), fmt::format("{}\n", value));
    };
    const int half = cpu / 2;
    const bool is_server = hardware_.cpu == Cpu::kIntelServer;
    const std::string pair = fmt::format("{}-{}", 2 * half, 2 * half + 1);
    const std::string socket = is_server ? pair : "0-3";
    write("topology/physical_package_id", is_server ? half : 0);
    write("topology/core_siblings_list", socket);
    write("topology/cluster_id", half);
    // The server's CPUs are threads of a core. Arm numbers the cores of each cluster from 0.
    write("topology/core_id", is_server ? 0 : is_arm() ? cpu % 2 : cpu);
    write("topology/thread_siblings_list", is_server ? pair : std::to_string(cpu));
    write(fmt::format("node{}/cpulist", is_server ? half : 0), socket);
    write("cache/index0/level", 2);
    write("cache/index0/shared_cpu_list", pair);
    write("cache/index1/level", 3);
    write("cache/index1/shared_cpu_list", socket);
  }

  static bool is_generic(const perf_event_attr& attr) {
    return attr.type == PERF_TYPE_HARDWARE || attr.type == PERF_TYPE_HW_CACHE;
  }
  static bool is_in_software(const perf_event_attr& attr) {
    return attr.type == PERF_TYPE_SOFTWARE || attr.type == PERF_TYPE_TRACEPOINT;
  }
  static bool excludes(const perf_event_attr& attr) {
    return attr.exclude_user || attr.exclude_kernel || attr.exclude_hv || attr.exclude_guest || attr.exclude_host;
  }

  // Null for an event in software, and where no PMU takes it.
  const Pmu* pmu_for(const perf_event_attr& attr, int cpu) const {
    uint32_t type = is_generic(attr) ? attr.config >> PERF_PMU_TYPE_SHIFT : attr.type;
    const bool takes_extended_type = hardware_.cpu == Cpu::kIntelHybrid || (is_arm() && !is_before(6, 6));
    if (is_generic(attr) && type != 0 && !takes_extended_type) return nullptr;
    if (is_generic(attr) && type == 0) type = PERF_TYPE_RAW;
    for (const Pmu& pmu : pmus_) {
      // No Arm PMU has the raw type, so each is asked in turn.
      const bool is_asked = pmu.type == type || (is_arm() && type == PERF_TYPE_RAW);
      if (is_asked && pmu.has(cpu)) return &pmu;
    }
    return nullptr;
  }

  bool is_too_new(const perf_event_attr& attr) const {
    if (is_before(5, 12) && (attr.build_id || (attr.sample_type & PERF_SAMPLE_WEIGHT_STRUCT))) return true;
    if (is_before(5, 7) && (attr.cgroup || (attr.branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX))) return true;
    if (is_before(6, 0) && (attr.read_format & PERF_FORMAT_LOST)) return true;
    return is_before(6, 12) && attr.inherit && (attr.sample_type & PERF_SAMPLE_READ);
  }

  int check_precision_and_branches(const perf_event_attr& attr) const {
    const bool has_branches = attr.sample_type & PERF_SAMPLE_BRANCH_STACK;
    if (is_arm()) return has_branches ? EOPNOTSUPP : 0;
    if (hardware_.cpu != Cpu::kAmd) return attr.precise_ip && !attr.sample_period ? EINVAL : 0;
    if (has_branches && (attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK)) return EOPNOTSUPP;
    if (!attr.precise_ip) return 0;
    // IBS serves these. It samples only cycles, and cannot leave anything out.
    if (attr.precise_ip > 2 || attr.config != PERF_COUNT_HW_CPU_CYCLES) return EOPNOTSUPP;
    return excludes(attr) ? EINVAL : 0;
  }

  int check_group(const perf_event_attr& attr, const Pmu* pmu, const capture::Place& place) const {
    constexpr uint64_t kSlots = 0x0400, kFirstMetric = 0x8000;
    const auto is_metric = [](const perf_event_attr& own) { return (own.config & 0xf0ff) == kFirstMetric; };
    const Event* const leader = leader_at(place);
    if (pmu && pmu->has_topdown && !is_generic(attr) && is_metric(attr)) {
      const bool follows_slots = leader && leader->attr.config == kSlots && !leader->attr.sample_period;
      if (!follows_slots || attr.sample_period) return EINVAL;
    }
    if (!leader) return 0;
    if (leader->place.cpu != place.cpu || leader->place.task != place.task) return EINVAL;
    if (leader->attr.inherit != attr.inherit || leader->attr.clockid != attr.clockid) return EINVAL;
    if (attr.pinned || attr.exclusive) return EINVAL;
    if (!pmu) return 0;
    size_t counters = 1;
    for (const Event& member : events) {
      if ((&member != leader && member.leader != leader) || !member.is_open()) continue;
      const Pmu* const other = pmu_for(member.attr, place.cpu);
      if (other && other != pmu) return EINVAL;
      if (other && !is_metric(member.attr)) ++counters;
    }
    return counters > kCounters ? EINVAL : 0;
  }

  int check(const perf_event_attr& attr, const capture::Place& place) const {
    if (is_too_new(attr)) return EINVAL;
    const Pmu* const pmu = is_in_software(attr) ? nullptr : pmu_for(attr, place.cpu);
    if (!pmu && !is_in_software(attr)) return ENOENT;
    if (!pmu && (attr.sample_type & PERF_SAMPLE_BRANCH_STACK)) return EOPNOTSUPP;
    if (pmu && !pmu->is_core && (attr.sample_period || place.task != capture::kAnyTask || excludes(attr)))
      return EINVAL;
    if (const int code = pmu && pmu->is_core ? check_precision_and_branches(attr) : 0) return code;
    const bool is_safe_in_nmi = attr.clockid == CLOCK_MONOTONIC || attr.clockid == CLOCK_MONOTONIC_RAW;
    if (attr.use_clockid && !is_safe_in_nmi && attr.type != PERF_TYPE_SOFTWARE) return EINVAL;
    return check_group(attr, pmu, place);
  }

  Hardware hardware_;
  TempDir tree_;
  std::vector<Pmu> pmus_;
};

}  // namespace sonde::testing
