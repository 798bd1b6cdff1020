#include "sonde/bpf/probes.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/resource.h>

#include <algorithm>
#include <cerrno>
#include <numeric>

#include "sonde/base/text.h"
#include "sonde/capture/limits.h"

namespace sonde::embedded {
std::string_view probe_count_program();
std::string_view probe_record_program();
std::string_view probe_record_stacks_program();
std::string_view probe_time_program();
}  // namespace sonde::embedded

namespace sonde::bpf {
namespace {

constexpr std::string_view kProbesNeed = "Linux 6.1 or later";
constexpr uint32_t kMostChosenThreads = 16384;

struct ProbePlan {
  ProbeJob job;
  std::vector<ProbePlace> places;
  bool by_thread;
};

// In the order of attaching. The kernel runs the last first.
std::vector<std::string_view> programs_at(const ProbePlace& place, ProbeJob job) {
  if (job == ProbeJob::kCount) return {"on_event"};
  if (job == ProbeJob::kTime) return {place.is_return ? "on_event_return" : "on_event_entry"};
  if (place.path.empty()) return {"on_event_in_kernel"};
  if (std::ranges::none_of(place.site.arguments, &ProbeArgument::reads)) return {"on_event_in_user_space"};
  return {"on_event_in_user_space", "bring_in_pages"};
}

Status configure_probes(bpf_object& object, const ProbePlan& plan) {
  std::vector<std::string_view> used;
  uint32_t events = 0;
  for (const ProbePlace& place : plan.places) {
    for (const std::string_view name : programs_at(place, plan.job)) used.push_back(name);
    events = std::max(events, place.site.event + 1);
  }
  bpf_program* program = nullptr;
  bpf_object__for_each_program(program, &object) {
    const bool is_used = std::ranges::find(used, bpf_program__name(program)) != used.end();
    if (bpf_program__type(program) == BPF_PROG_TYPE_KPROBE) bpf_program__set_autoload(program, is_used);
  }
  const std::pair<const char*, size_t> sizes[] = {{"sites", plan.places.size()},
                                                  {"tallies", kProbeHitsOfFirstEvent + events},
                                                  {"threads", plan.by_thread ? kMostChosenThreads : 1}};
  for (const auto& [name, size] : sizes)
    if (const int code = bpf_map__set_max_entries(bpf_object__find_map_by_name(&object, name), size))
      return load_failure(-code, "configure", kProbesNeed);
  return {};
}

Result<uint32_t> probe_pmu_type(const ProbePlace& place) {
  const std::string_view pmu = place.path.empty() ? "kprobe" : "uprobe";
  const Result<std::string> text = read_trimmed(fmt::format("/sys/bus/event_source/devices/{}/type", pmu));
  if (const auto type = text ? parse_integer<uint32_t>(*text) : std::nullopt) return *type;
  return fail("cannot set '{}': this kernel has no {}s", place.name, pmu)
      .with_hint(fmt::format("use one built with CONFIG_{}PROBE_EVENTS", place.path.empty() ? 'K' : 'U'));
}

Error explain_probe_refusal(int code, const ProbePlace& place) {
  const std::string where = fmt::format("{}+{:#x}", place.path.empty() ? place.symbol : place.path, place.offset);
  Error error = system_error(code, "cannot set '{}' at {}", place.name, where);
  if (code == EACCES || code == EPERM) return std::move(error).with_hint("run as root; see 'sonde doctor'");
  if (code == EMFILE) return std::move(error).with_hint("each place takes a descriptor: raise 'ulimit -Hn'");
  return std::move(error).with_hint("the kernel cannot probe every function or instruction: try one nearby");
}

// The event is never enabled: the probe is set as long as it is open, and the link keeps it open.
Result<UniqueFd> set_probe(const ProbePlace& place, int program, uint32_t site, const capture::Place& scope) {
  constexpr unsigned kSemaphoreShift = 32;
  perf_event_attr attr{.type = SONDE_TRY(probe_pmu_type(place)), .size = sizeof attr, .disabled = true};
  attr.config = place.semaphore_offset << kSemaphoreShift | uint64_t{place.is_return};
  attr.config1 = reinterpret_cast<uintptr_t>((place.path.empty() ? place.symbol : place.path).c_str());
  attr.config2 = place.offset;
  const UniqueFd event = capture::open_perf_event(attr, scope);
  if (!event) return explain_probe_refusal(errno, place);
  bpf_link_create_opts options{.sz = sizeof options};
  options.perf_event.bpf_cookie = site;
  const int link = bpf_link_create(program, event.get(), BPF_PERF_EVENT, &options);
  if (link < 0) return explain_probe_refusal(-link, place);
  return UniqueFd(link);
}

// With a probe for each of several processes, the kernel would report every return to all of them.
Result<capture::Place> scope_of_probes(const capture::Target& target, const std::vector<capture::Thread>& threads) {
  if (!target.inherit && !threads.empty() && threads.front().pid == threads.back().pid)
    return capture::Place{.task = threads.front().pid};
  return capture::Place{.task = capture::kAnyTask, .cpu = SONDE_TRY(capture::Kernel().online_cpus()).front()};
}

Status choose_threads(int map, const std::vector<capture::Thread>& threads) {
  if (!capture::in_initial_pid_namespace())
    return fail("probes know single threads only by the host's ids").with_hint("drop -t and --no-inherit");
  for (const capture::Thread& thread : threads)
    if (bpf_map_update_elem(map, &thread.tid, &thread.tid, BPF_ANY) != 0)
      return system_error(errno, "cannot probe thread {}", thread.tid);
  return {};
}

Result<std::vector<UniqueFd>> set_probes(bpf_object& object, const ProbePlan& plan, const capture::Target& target,
                                         const std::vector<capture::Thread>& threads) {
  constexpr size_t kFewPlaces = 100;
  if (plan.places.size() > kFewPlaces) capture::raise_soft_limit(RLIMIT_NOFILE);
  if (plan.by_thread) SONDE_TRY(choose_threads(bpf_object__find_map_fd_by_name(&object, "threads"), threads));
  const capture::Place scope = SONDE_TRY(scope_of_probes(target, threads));
  std::vector<UniqueFd> links;
  for (uint32_t index = 0; index < plan.places.size(); ++index) {
    const ProbePlace& place = plan.places[index];
    if (bpf_map_update_elem(bpf_object__find_map_fd_by_name(&object, "sites"), &index, &place.site, BPF_ANY) != 0)
      return load_failure(errno, "configure", kProbesNeed);
    for (const std::string_view name : programs_at(place, plan.job)) {
      const int program = bpf_program__fd(bpf_object__find_program_by_name(&object, std::string(name).c_str()));
      links.push_back(SONDE_TRY(set_probe(place, program, index, scope)));
    }
  }
  return links;
}

}  // namespace

Program probe_program(ProbeJob job, std::vector<ProbePlace> places, bool by_thread) {
  Program program{.object = embedded::probe_record_program(),
                  .object_with_stacks = embedded::probe_record_stacks_program(),
                  .option = by_thread};
  if (job == ProbeJob::kCount) program.object = embedded::probe_count_program();
  if (job == ProbeJob::kTime) program.object = embedded::probe_time_program();
  const auto plan = std::make_shared<const ProbePlan>(ProbePlan{job, std::move(places), by_thread});
  program.before_loading = [plan](bpf_object& object) { return configure_probes(object, *plan); };
  program.set_probes = [plan](bpf_object& object, const capture::Target& target, const auto& threads) {
    return set_probes(object, *plan, target, threads);
  };
  return program;
}

Result<std::vector<uint64_t>> read_probe_tally(const Tracer& tracer, uint32_t tally) {
  std::vector<uint64_t> counts(libbpf_num_possible_cpus());
  if (bpf_map_lookup_elem(tracer.map("tallies"), &tally, counts.data()) != 0)
    return system_error(errno, "cannot read the probes' counts");
  return counts;
}

Result<uint64_t> total_probe_tally(const Tracer& tracer, uint32_t tally) {
  const std::vector<uint64_t> counts = SONDE_TRY(read_probe_tally(tracer, tally));
  return std::accumulate(counts.begin(), counts.end(), uint64_t{0});
}

}  // namespace sonde::bpf
