#include "sonde/digest/digest.h"

#include <algorithm>
#include <cmath>

#include "sonde/base/text.h"

namespace sonde::digest {

std::string_view kind_name(CodeKind kind) {
  constexpr std::string_view kNames[] = {"user", "kernel", "inlined", "JIT", "thread"};
  return kNames[static_cast<size_t>(kind)];
}

std::string Thread::title() const {
  if (comm.empty()) return "all";
  return tid < 0 ? comm : fmt::format("{} {}", comm, tid);
}

std::vector<Totals> Digest::totals() const {
  std::vector<Totals> sums(events.size());
  for (const Entry& entry : entries) {
    sums[entry.event].period += entry.period;
    sums[entry.event].samples += entry.samples;
  }
  return sums;
}

Result<uint32_t> Digest::find_event(std::string_view name) const {
  const std::string key = Event{std::string(name)}.key();
  std::vector<std::string> names;
  for (uint32_t id = 0; id < events.size(); ++id) {
    if (events[id].key() == key) return id;
    names.push_back(events[id].name);
  }
  // "cycles" finds "cycles:u", which is what an ordinary user gets on asking for it.
  for (uint32_t id = 0; id < events.size(); ++id)
    if (events[id].key() == key + ":u") return id;
  return fail("there are no samples of an event named '{}'", name).with_hint("choose from: " + join(names, ", "));
}

void Digest::keep_only(uint32_t event) {
  std::erase_if(moments, [&](const Moment& moment) { return entries[moment.entry].event != event; });
  std::vector<uint32_t> new_ids(entries.size());
  uint32_t kept = 0;
  for (size_t id = 0; id < entries.size(); ++id) {
    if (entries[id].event != event) continue;
    new_ids[id] = kept;
    entries[kept] = entries[id];
    entries[kept++].event = 0;
  }
  entries.resize(kept);
  for (Moment& moment : moments) moment.entry = new_ids[moment.entry];
  Table<Event> only;
  only.intern(events[event]);
  events = std::move(only);
}

std::string Digest::title() const {
  if (sources.size() == 1) return sources[0].command.empty() ? sources[0].name : sources[0].command;
  if (sources.size() > 3) return fmt::format("{} and {} more", sources[0].name, sources.size() - 1);
  std::vector<std::string> names;
  names.reserve(sources.size());
  for (const Source& source : sources) names.push_back(source.name);
  return join(names, ", ");
}

}  // namespace sonde::digest
