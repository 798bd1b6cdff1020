#include "probe_links.h"

#include <bpf/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

#include "sonde/base/text.h"

namespace sonde::bpf {
namespace {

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

uint64_t address_for_kernel(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

// On failure errno says why.
UniqueFd try_many_uprobes(const std::vector<NumberedPlace>& places, int program) {
  std::vector<uint64_t> offsets, semaphores, cookies;
  for (const NumberedPlace& where : places) {
    offsets.push_back(where.place->offset);
    semaphores.push_back(where.place->semaphore_offset);
    cookies.push_back(where.site);
  }
  const ProbePlace& first = *places.front().place;
  // The link_create member of bpf_attr.
  const struct {
    uint32_t program, target, attach_type, flags;
    uint64_t path, offsets, semaphores, cookies;
    uint32_t count, is_return, pid, padding;
  } request{.program = static_cast<uint32_t>(program),
            .attach_type = kAttachToManyUprobes,
            .path = address_for_kernel(first.path.c_str()),
            .offsets = address_for_kernel(offsets.data()),
            .semaphores = address_for_kernel(semaphores.data()),
            .cookies = address_for_kernel(cookies.data()),
            .count = static_cast<uint32_t>(places.size()),
            .is_return = first.is_return};
  return UniqueFd(static_cast<int>(::syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof request)));
}

}  // namespace

// The event is never enabled: the probe is set as long as it is open, and the link keeps it open.
Result<UniqueFd> link_probe(const NumberedPlace& where, int program, int pid) {
  constexpr unsigned kSemaphoreShift = 32;
  const ProbePlace& place = *where.place;
  perf_event_attr attr{.type = SONDE_TRY(probe_pmu_type(place)), .size = sizeof attr, .disabled = true};
  attr.config = place.semaphore_offset << kSemaphoreShift | uint64_t{place.is_return};
  attr.config1 = address_for_kernel((place.path.empty() ? place.symbol : place.path).c_str());
  attr.config2 = place.offset;
  // The program runs on every CPU, whichever has the event.
  const int cpu = pid == capture::kAnyTask ? SONDE_TRY(capture::Kernel().online_cpus()).front() : capture::kAnyCpu;
  const UniqueFd event = capture::open_perf_event(attr, {pid, cpu});
  if (!event) return explain_probe_refusal(errno, place);
  bpf_link_create_opts options{.sz = sizeof options};
  options.perf_event.bpf_cookie = where.site;
  const int link = bpf_link_create(program, event.get(), BPF_PERF_EVENT, &options);
  if (link < 0) return explain_probe_refusal(-link, place);
  return UniqueFd(link);
}

// Only a kernel that has them gets as far as finding that "/" is no file.
bool can_link_many_uprobes() {
  const bpf_insn nothing[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K}, {.code = BPF_JMP | BPF_EXIT}};
  bpf_prog_load_opts options{.sz = sizeof options};
  options.expected_attach_type = static_cast<bpf_attach_type>(kAttachToManyUprobes);
  const UniqueFd program(
      bpf_prog_load(BPF_PROG_TYPE_KPROBE, nullptr, "Dual MIT/GPL", nothing, std::size(nothing), &options));
  const ProbePlace folder{.path = "/"};
  return program && !try_many_uprobes({{&folder, 0}}, program.get()) && errno == EBADF;
}

Result<UniqueFd> link_many_uprobes(const std::vector<NumberedPlace>& places, int program) {
  if (UniqueFd link = try_many_uprobes(places, program)) return link;
  const int code = errno;
  // The kernel does not say which it refused.
  for (const NumberedPlace& where : places)
    if (!try_many_uprobes({where}, program)) return explain_probe_refusal(errno, *where.place);
  return explain_probe_refusal(code, *places.front().place);
}

}  // namespace sonde::bpf
