#include "sonde/bpf/probes.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/resource.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <numeric>

#include "made_up_format.h"
#include "probe_links.h"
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

// Of two programs at one place, the kernel first runs the one that was attached last.
struct ProbeProgram {
  unsigned turn;  // to be attached
  std::string name;
  bool operator<(const ProbeProgram& other) const { return std::tie(turn, name) < std::tie(other.turn, other.name); }
};

std::vector<ProbeProgram> programs_at(const ProbePlace& place, ProbeJob job) {
  if (job == ProbeJob::kTime) return {{0, place.is_return ? "on_event_return" : "on_event_entry"}};
  if (place.path.empty()) return {{0, "on_event_in_kernel"}};
  if (std::ranges::none_of(place.site.arguments, &ProbeArgument::reads)) return {{0, "on_event_in_user_space"}};
  return {{0, "on_event_in_user_space"}, {1, "bring_in_pages"}};
}

Status choose_threads(int map, const std::vector<capture::Thread>& threads) {
  for (const capture::Thread& thread : threads)
    if (bpf_map_update_elem(map, &thread.tid, &thread.tid, BPF_ANY) != 0)
      return system_error(errno, "cannot probe thread {}", thread.tid);
  return {};
}

class ProbePlan {
 public:
  ProbePlan(ProbeJob job, std::vector<ProbePlace> places, const capture::Target& target, bool by_thread)
      : places_(std::move(places)),
        by_thread_(by_thread),
        may_keep_to_process_(!target.inherit && !target.system_wide()),
        links_many_(!may_keep_to_process_ && can_link_many_uprobes()) {
    for (size_t site = 0; site < places_.size(); ++site)
      for (const ProbeProgram& program : programs_at(places_[site], job))
        uses_[program][{places_[site].path, places_[site].is_return}].push_back({&places_[site], site});
  }
  ProbePlan(const ProbePlan&) = delete;

  Status configure(bpf_object& object) const {
    bpf_program* program = nullptr;
    bpf_object__for_each_program(program, &object) {
      if (bpf_program__type(program) == BPF_PROG_TYPE_KPROBE) bpf_program__set_autoload(program, false);
    }
    for (const auto& [used, groups] : uses_) {
      program = bpf_object__find_program_by_name(&object, used.name.c_str());
      bpf_program__set_autoload(program, true);
      if (links_many_ && !groups.begin()->first.first.empty())
        bpf_program__set_expected_attach_type(program, static_cast<bpf_attach_type>(kAttachToManyUprobes));
    }
    uint32_t events = 0;
    for (const ProbePlace& place : places_) events = std::max(events, place.site.event + 1);
    const std::pair<const char*, size_t> sizes[] = {{"sites", places_.size()},
                                                    {"tallies", kProbeHitsOfFirstEvent + events},
                                                    {"threads", by_thread_ ? kMostChosenThreads : 1}};
    for (const auto& [name, size] : sizes) SONDE_TRY(size_map(object, name, size));
    return {};
  }

  Result<std::vector<UniqueFd>> set(bpf_object& object, const std::vector<capture::Thread>& threads) const {
    constexpr size_t kFewPlaces = 100;
    if (places_.size() > kFewPlaces) capture::raise_soft_limit(RLIMIT_NOFILE);
    if (by_thread_) SONDE_TRY(choose_threads(bpf_object__find_map_fd_by_name(&object, "threads"), threads));
    for (uint32_t site = 0; site < places_.size(); ++site)
      if (bpf_map_update_elem(bpf_object__find_map_fd_by_name(&object, "sites"), &site, &places_[site].site, BPF_ANY) !=
          0)
        return load_failure(errno, "configure", kProbesNeed);
    // With a probe for each of several processes, the kernel would report every return to all of them.
    const bool is_one_process = may_keep_to_process_ && !threads.empty() && threads.front().pid == threads.back().pid;
    const int pid = is_one_process ? threads.front().pid : capture::kAnyTask;
    std::vector<UniqueFd> links;
    for (const auto& [used, groups] : uses_) {
      const int program = bpf_program__fd(bpf_object__find_program_by_name(&object, used.name.c_str()));
      for (const auto& [kind, places] : groups) {
        if (links_many_ && !kind.first.empty()) {
          links.push_back(SONDE_TRY(link_many_uprobes(places, program)));
          continue;
        }
        for (const NumberedPlace& where : places) links.push_back(SONDE_TRY(link_probe(where, program, pid)));
      }
    }
    return links;
  }

 private:
  using Kind = std::pair<std::string, bool>;  // the path, and whether they are returns

  std::vector<ProbePlace> places_;
  bool by_thread_, may_keep_to_process_, links_many_;
  std::map<ProbeProgram, std::map<Kind, std::vector<NumberedPlace>>> uses_;
};

}  // namespace

Program probe_program(ProbeJob job, std::vector<ProbePlace> places, const capture::Target& target, bool by_thread) {
  Program program{.object = embedded::probe_record_program(),
                  .object_with_stacks = embedded::probe_record_stacks_program(),
                  .option = by_thread};
  if (job == ProbeJob::kCount) program.object = embedded::probe_count_program();
  if (job == ProbeJob::kTime) program.object = embedded::probe_time_program();
  const auto plan = std::make_shared<const ProbePlan>(job, std::move(places), target, by_thread);
  program.before_loading = [plan](bpf_object& object) { return plan->configure(object); };
  program.set_probes = [plan](bpf_object& object, const auto& threads) { return plan->set(object, threads); };
  return program;
}

void describe_probe(uint32_t index, const ProbeFormat& format, perfdata::Event& event, capture::TracingData& tracing) {
  MadeUpFormat made_up(kFirstProbeId + index);
  for (const ProbeFormat::Field& field : format.fields)
    made_up.add(field.declaration, field.offset, field.size, field.is_signed);
  made_up.describe(format.print_format, event, tracing);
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
