#include "negotiation.h"

#include <cerrno>

namespace sonde::capture {
namespace {

// Sets one part of `to` as `from` has it.
using Part = void (*)(const perf_event_attr& from, perf_event_attr& to);

template <uint64_t kBits>
void copy_bits(__u64 from, __u64& to) {
  to = (to & ~kBits) | (from & kBits);
}

// What older kernels lack, and last what some PMUs cannot tell apart.
constexpr Part kParts[] = {
    [](const perf_event_attr& from, perf_event_attr& to) { to.inherit = from.inherit; },
    [](const perf_event_attr& from, perf_event_attr& to) {
      copy_bits<PERF_FORMAT_LOST>(from.read_format, to.read_format);
    },
    [](const perf_event_attr& from, perf_event_attr& to) { to.build_id = from.build_id; },
    [](const perf_event_attr& from, perf_event_attr& to) { to.ksymbol = from.ksymbol; },
    [](const perf_event_attr& from, perf_event_attr& to) {
      copy_bits<PERF_SAMPLE_WEIGHT_TYPE>(from.sample_type, to.sample_type);
    },
    [](const perf_event_attr& from, perf_event_attr& to) {
      copy_bits<PERF_SAMPLE_BRANCH_HW_INDEX>(from.branch_sample_type, to.branch_sample_type);
    },
    [](const perf_event_attr& from, perf_event_attr& to) { to.exclude_guest = from.exclude_guest; },
};

perf_event_attr least_of(const Event& event) {
  perf_event_attr attr = event.attr;
  if (event.most_precise) attr.precise_ip = 0;
  // Before Linux 6.12, a sample cannot have the counts of an inherited event.
  if (attr.sample_type & PERF_SAMPLE_READ) attr.inherit = false;
  attr.read_format &= ~uint64_t{PERF_FORMAT_LOST};
  attr.build_id = false;
  attr.ksymbol = false;
  if (attr.sample_type & PERF_SAMPLE_WEIGHT_STRUCT) attr.sample_type ^= PERF_SAMPLE_WEIGHT_TYPE;
  attr.branch_sample_type &= ~uint64_t{PERF_SAMPLE_BRANCH_HW_INDEX};
  // With :H the user has asked for it, and counting guests too would be wrong.
  if (!event.machines_chosen) attr.exclude_guest = false;
  return attr;
}

}  // namespace

UniqueFd open_what_is_allowed(Event& event, const std::function<UniqueFd(const perf_event_attr&)>& open) {
  UniqueFd fd = open(event.attr);
  if (fd || (errno != EINVAL && errno != EOPNOTSUPP)) return fd;
  perf_event_attr allowed = least_of(event);
  // Each trial is closed at once, or it would take a counter of its group from the next.
  if (!open(allowed)) return {};
  for (unsigned precision = event.attr.precise_ip; precision > allowed.precise_ip; --precision) {
    perf_event_attr trial = allowed;
    trial.precise_ip = precision;
    if (open(trial)) allowed = trial;
  }
  for (const Part restore : kParts) {
    perf_event_attr trial = allowed;
    restore(event.attr, trial);
    if (open(trial)) allowed = trial;
  }
  fd = open(allowed);
  if (fd) event.attr = allowed;
  return fd;
}

}  // namespace sonde::capture
