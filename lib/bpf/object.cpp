#include "sonde/bpf/object.h"

#include <bpf/libbpf.h>
#include <linux/capability.h>

#include <cerrno>

#include "sonde/base/file.h"
#include "sonde/capture/limits.h"

namespace sonde::bpf {

Status check_requirements() {
#if !defined(__x86_64__) && !defined(__aarch64__)
  return fail("sonde's BPF programs are for x86-64 and AArch64 only");
#endif
  if (!path_exists(kBtfPath))
    return fail("this kernel has no BTF: {} is missing", kBtfPath)
        .with_hint("use a kernel built with CONFIG_DEBUG_INFO_BTF=y, as those of the main distributions are");
  if (capture::has_capability(CAP_SYS_ADMIN) ||
      (capture::has_capability(CAP_BPF) && capture::has_capability(CAP_PERFMON)))
    return {};
  return fail("loading a BPF program needs privileges").with_hint("run as root, or with CAP_BPF and CAP_PERFMON");
}

void Release::operator()(bpf_object* object) const { bpf_object__close(object); }

void Release::operator()(bpf_link* link) const { bpf_link__destroy(link); }

void Release::operator()(ring_buffer* ring) const { ring_buffer__free(ring); }

Result<Object> open_object(std::string_view file) {
  SONDE_TRY(check_requirements());
  if (environment("SONDE_BPF_LOG").empty()) libbpf_set_print(nullptr);
  Object object(bpf_object__open_mem(file.data(), file.size(), nullptr));
  if (!object) return system_error(errno, "cannot read the BPF program");
  return object;
}

Status set_constants(bpf_object& object, const char* section, std::string_view bytes) {
  bpf_map* const constants = bpf_object__find_map_by_name(&object, section);
  if (constants && bpf_map__set_initial_value(constants, bytes.data(), bytes.size()) == 0) return {};
  return system_error(errno, "cannot configure the BPF program");
}

Status size_map(bpf_object& object, const char* name, uint32_t entries) {
  bpf_map* const map = bpf_object__find_map_by_name(&object, name);
  if (map && bpf_map__set_max_entries(map, entries) == 0) return {};
  return system_error(errno, "cannot size the BPF program's map '{}'", name);
}

Error load_failure(int code, std::string_view action, std::string_view needs) {
  return system_error(code, "cannot {} the BPF program", action)
      .with_hint(code == EPERM ? "BPF is forbidden here, by lockdown or a container's policy; see 'sonde doctor'"
                               : fmt::format("it needs {}; SONDE_BPF_LOG=1 shows why", needs));
}

}  // namespace sonde::bpf
