// The file that a systrace run leaves when it cannot finish. spool.h describes it.
#include <map>

#include "sonde/base/text.h"
#include "sonde/timeline/import.h"
#include "sonde/timeline/spool.h"
#include "sonde/tracefs/kernel_symbols.h"

namespace sonde::timeline {

Status import_spool(std::string_view bytes, std::string_view name, Trace& trace) {
  using Kind = SpoolEntry::Kind;
  ByteReader reader(bytes);
  tracefs::TracingData data = SONDE_TRY(tracefs::TracingData::parse(reader));
  tracefs::TracingData process_ids;  // they are listed in the same form as names
  tracefs::KernelSymbols symbols;
  std::map<std::pair<uint16_t, uint32_t>, std::vector<std::string_view>> rings;
  while (!reader.at_end()) {
    const SpoolEntry entry{static_cast<Kind>(reader.u16()), reader.u16(), reader.u32(), reader.u32()};
    const std::string_view content = reader.bytes(entry.size);
    if (!reader.ok()) break;
    if (entry.kind == Kind::kPage) rings[{entry.ring, entry.cpu}].push_back(content);
    if (entry.kind == Kind::kTaskNames) data.add_task_names(content);
    if (entry.kind == Kind::kProcessIds) process_ids.add_task_names(content);
    if (entry.kind == Kind::kKernelRelease) trace.kernel_release = content;
    if (entry.kind == Kind::kPartialSchedule) trace.partial_schedule = true;
    if (entry.kind == Kind::kBootId && !content.empty() && content == running_boot_id())
      symbols = tracefs::KernelSymbols::of_running_kernel();
  }
  Decoder& decoder = trace.add_decoder(std::move(data), std::move(symbols));
  for (auto& [key, pages] : rings) trace.rings.push_back({&decoder, key.second, std::move(pages)});
  for (const auto& [tid, pid] : process_ids.task_names) trace.task(tid).tgid = parse_integer<int32_t>(pid).value_or(0);
  trace.warnings.push_back(
      {fmt::format("{} is from a run that did not finish, so its last moments are missing", name)});
  return {};
}

}  // namespace sonde::timeline
