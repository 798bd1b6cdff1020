#include "sonde/bpf/unwinder.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>

#include "sonde/bpf/tracer.h"
#include "sonde/capture/limits.h"
#include "unwinder_shared.h"

namespace sonde::embedded {
std::string_view unwind_sample_program();
std::string_view unwind_tracepoint_program();
}  // namespace sonde::embedded

namespace sonde::bpf {
namespace {

constexpr std::string_view kUnwinderNeeds = "Linux 6.1 or later";

Result<UniqueFd> make_array(bpf_map_type type, const char* name, uint32_t value_size, uint32_t count,
                            uint32_t flags = 0) {
  const bpf_map_create_opts options{.sz = sizeof options, .map_flags = flags};
  const int fd = bpf_map_create(type, name, sizeof(uint32_t), value_size, count, &options);
  if (fd < 0) return load_failure(-fd, "make room for", kUnwinderNeeds);
  return UniqueFd(fd);
}

// Every process has its first stack at the top of the addresses that it uses, so ours shows how many bits they take.
uint64_t user_address_mask() {
#if defined(__aarch64__)
  return UINT64_MAX >> std::countl_zero(reinterpret_cast<uint64_t>(__builtin_frame_address(0)));
#else
  return UINT64_MAX;
#endif
}

SharedRules& shared_in(const Mapping& memory) { return *reinterpret_cast<SharedRules*>(memory.data()); }

}  // namespace

Program tracepoint_unwinder_program(std::vector<capture::Event> tracepoints) {
  return {.object_with_stacks = embedded::unwind_tracepoint_program(), .tracepoints = std::move(tracepoints)};
}

capture::Event stack_report_event() {
  capture::Event event = output_event("stacks");
  event.attr.exclude_kernel = true;  // which a program's output does not heed
  event.hidden = true;
  event.carries_stacks = true;
  return event;
}

KernelUnwinder::KernelUnwinder(UniqueFd rules, Mapping memory, uint32_t cpu_count)
    : rule_map_(std::move(rules)),
      rule_memory_(std::move(memory)),
      rules_(rule_memory_.data()),
      python_(shared_in(rule_memory_).python) {
  UnwinderSettings& settings = shared_in(rule_memory_).settings;
  settings.address_mask = user_address_mask();
  settings.cpu_count = cpu_count;
  settings.page_bits = std::countr_zero(capture::page_size());
}

Result<std::unique_ptr<KernelUnwinder>> KernelUnwinder::load() {
  Object object = SONDE_TRY(open_object(embedded::unwind_sample_program()));
  const int cpus = libbpf_num_possible_cpus();
  if (cpus <= 0) return system_error(-cpus, "cannot count the CPUs");
  // The recorder writes rules in place. During a system call on a map, the kernel would drop that CPU's samples.
  UniqueFd rules = SONDE_TRY(make_array(BPF_MAP_TYPE_ARRAY, "sonde_rules", sizeof(SharedRules), 1, BPF_F_MMAPABLE));
  Mapping memory = SONDE_TRY(Mapping::create(rules.get(), sizeof(SharedRules), PROT_READ | PROT_WRITE, MAP_SHARED));
  std::unique_ptr<KernelUnwinder> unwinder(new KernelUnwinder(std::move(rules), std::move(memory), cpus));
  unwinder->walk_map_ = SONDE_TRY(make_array(BPF_MAP_TYPE_ARRAY, "sonde_walks", kWalkBytes, kWalkLevels * cpus));
  unwinder->report_map_ = SONDE_TRY(make_array(BPF_MAP_TYPE_PERF_EVENT_ARRAY, "sonde_reports", sizeof(int), cpus));
  unwinder->outputs_ = {.map = unwinder->report_map_.get(), .event_count = 1};

  SONDE_TRY(unwinder->share_maps(*object));
  if (const int code = bpf_object__load(object.get())) return load_failure(-code, "load", kUnwinderNeeds);
  unwinder->sample_program_ = bpf_program__fd(bpf_object__next_program(object.get(), nullptr));
  unwinder->object_ = std::move(object);
  return unwinder;
}

Status KernelUnwinder::share_maps(bpf_object& object) const {
  const std::pair<const char*, int> maps[] = {
      {"rules", rule_map_.get()}, {"walks", walk_map_.get()}, {"reports", report_map_.get()}};
  // Sharing gives a map another name, so all are found first.
  std::vector<std::pair<bpf_map*, int>> found;
  for (const auto& [name, fd] : maps) found.emplace_back(bpf_object__find_map_by_name(&object, name), fd);
  for (const auto& [map, fd] : found)
    if (const int code = bpf_map__reuse_fd(map, fd)) return load_failure(-code, "configure", kUnwinderNeeds);
  return {};
}

Status KernelUnwinder::connect(const capture::Sampler& sampler) {
  UnwinderSettings& settings = shared_in(rule_memory_).settings;
  settings.window = sampler.stack_bytes();
  constexpr uint64_t kShareOfRing = 2;
  settings.pages_per_round = sampler.ring_bytes() / kShareOfRing / kStackPageBytes;
  // The recorder is woken at a quarter of the ring, so by three eighths it is late.
  constexpr uint64_t kLateEighths = 3;
  settings.bytes_per_round = sampler.ring_bytes() / 8 * kLateEighths;
  const std::vector<capture::Event>& events = sampler.events();
  outputs_.first_event = std::ranges::find_if(events, &capture::Event::carries_stacks) - events.begin();
  return outputs_.connect(sampler);
}

void KernelUnwinder::end_round() { ++shared_in(rule_memory_).settings.round; }

uint64_t KernelUnwinder::bytes_per_cpu() { return uint64_t{kWalkBytes} * kWalkLevels; }

}  // namespace sonde::bpf
