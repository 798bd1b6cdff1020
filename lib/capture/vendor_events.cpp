#include "vendor_events.h"

#include <perfmon/pfmlib.h>

#include "sonde/base/shared_library.h"

namespace sonde::capture {
namespace {

// pfm_perf_encode_arg_t. Its header has a copy of the kernel's perf_event.h, and cannot be included beside it.
struct PfmEncoding {
  perf_event_attr* attr;
  char** full_name;
  size_t size;
  int index, cpu, flags, padding;
};

struct Pfm {
  decltype(&pfm_initialize) initialize;
  decltype(&pfm_get_os_event_encoding) get_os_event_encoding;
  decltype(&pfm_get_pmu_info) get_pmu_info;
  decltype(&pfm_get_event_info) get_event_info;
  decltype(&pfm_get_event_next) get_event_next;
  decltype(&pfm_get_event_attr_info) get_event_attr_info;
};

Result<Pfm> load_pfm() {
#ifdef SONDE_STATIC
  const Pfm pfm{pfm_initialize,     pfm_get_os_event_encoding, pfm_get_pmu_info,
                pfm_get_event_info, pfm_get_event_next,        pfm_get_event_attr_info};
#else
  const SharedLibrary library = SONDE_TRY(SharedLibrary::load("libpfm.so.4", "libpfm4"));
  Pfm pfm{};
  SONDE_TRY(library.find("pfm_initialize", pfm.initialize));
  SONDE_TRY(library.find("pfm_get_os_event_encoding", pfm.get_os_event_encoding));
  SONDE_TRY(library.find("pfm_get_pmu_info", pfm.get_pmu_info));
  SONDE_TRY(library.find("pfm_get_event_info", pfm.get_event_info));
  SONDE_TRY(library.find("pfm_get_event_next", pfm.get_event_next));
  SONDE_TRY(library.find("pfm_get_event_attr_info", pfm.get_event_attr_info));
#endif
  if (pfm.initialize() != PFM_SUCCESS) return fail("libpfm4 knows no PMU of this machine");
  return pfm;
}

// The kernel's generic events and tracepoints are ours to name.
bool is_vendor_pmu(const pfm_pmu_info_t& pmu) { return pmu.is_present && pmu.type != PFM_PMU_TYPE_OS_GENERIC; }

void list_with_masks(const Pfm& pfm, const char* pmu, int index, std::vector<EventListing>& out) {
  pfm_event_info_t event{.size = sizeof event};
  if (pfm.get_event_info(index, PFM_OS_PERF_EVENT, &event) != PFM_SUCCESS) return;
  const std::string name = fmt::format("{}::{}", pmu, event.name);
  const size_t before = out.size();
  for (int attribute = 0; attribute < event.nattrs; ++attribute) {
    pfm_event_attr_info_t mask{.size = sizeof mask};
    if (pfm.get_event_attr_info(index, attribute, PFM_OS_PERF_EVENT, &mask) == PFM_SUCCESS &&
        mask.type == PFM_ATTR_UMASK)
      out.push_back({fmt::format("{}:{}", name, mask.name), "", mask.desc ? mask.desc : ""});
  }
  if (out.size() == before) out.push_back({name, "", event.desc ? event.desc : ""});
}

}  // namespace

std::optional<Event> find_vendor_event(std::string_view name) {
  const auto pfm = load_pfm();
  if (!pfm) return std::nullopt;
  Event event{std::string(name)};
  event.attr.size = sizeof event.attr;
  PfmEncoding encoding{.attr = &event.attr, .size = sizeof encoding};
  if (pfm->get_os_event_encoding(event.name.c_str(), PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &encoding) != PFM_SUCCESS)
    return std::nullopt;
  pfm_event_info_t info{.size = sizeof info};
  pfm_pmu_info_t pmu{.size = sizeof pmu};
  if (pfm->get_event_info(encoding.index, PFM_OS_PERF_EVENT, &info) != PFM_SUCCESS ||
      pfm->get_pmu_info(info.pmu, &pmu) != PFM_SUCCESS || !is_vendor_pmu(pmu))
    return std::nullopt;
  event.levels_chosen = event.attr.exclude_user || event.attr.exclude_kernel;
  event.per_cpu_only = pmu.type == PFM_PMU_TYPE_UNCORE;
  return event;
}

Result<std::vector<EventListing>> list_vendor_events() {
  const Pfm pfm = SONDE_TRY(load_pfm());
  std::vector<EventListing> events;
  for (int id = PFM_PMU_NONE; id < PFM_PMU_MAX; ++id) {
    pfm_pmu_info_t pmu{.size = sizeof pmu};
    if (pfm.get_pmu_info(static_cast<pfm_pmu_t>(id), &pmu) != PFM_SUCCESS || !is_vendor_pmu(pmu)) continue;
    for (int index = pmu.first_event; index != -1; index = pfm.get_event_next(index))
      list_with_masks(pfm, pmu.name, index, events);
  }
  return events;
}

}  // namespace sonde::capture
