// The short texts of the agent: names of files, cgroups, labels, addresses, URLs, and two times with a '|' between.
#include <cstdlib>

#include "sonde/agent/address.h"
#include "sonde/agent/folder.h"
#include "sonde/agent/owner.h"
#include "sonde/agent/pyroscope.h"
#include "sonde/base/clock_time.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace sonde;
  constexpr uint64_t kNow = 1'700'000'000 * kNanosPerSecond;
  std::string_view text(reinterpret_cast<const char*>(data), size);
  if (const auto name = agent::IntervalName::parse(text); name && name->end_nanos() < name->start_nanos()) std::abort();
  for (const std::string_view cgroup : {text, agent::cgroup_in(text)})
    if (agent::plain_name(agent::owner_of(text, cgroup, false).service()).empty()) std::abort();
  if (const auto label = agent::parse_users_label(text); label && label->value.empty()) std::abort();
  if (const auto address = agent::ListenAddress::parse(text); address && !agent::ListenAddress::parse(address->text()))
    std::abort();
  if (const auto url = agent::ingest_url(text); url && !url->ends_with("/ingest")) std::abort();
  if (agent::Keep keep; keep.parse(text) && keep.bytes == 0 && keep.nanos == 0) std::abort();
  const std::string_view since = take_until(text, '|');
  if (const auto range = parse_clock_range(since, text, kNow); range && range->since >= range->until) std::abort();
  return 0;
}
