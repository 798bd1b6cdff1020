#include "sonde/capture/record_layout.h"

namespace sonde::capture {

Origin RecordLayout::origin(std::string_view record) const {
  const bool is_sample = load<perf_event_header>(record.data()).type == PERF_RECORD_SAMPLE;
  const char* const task = record.data() + (is_sample ? ip_offset() + 8 : record.size() - trailer_size());
  Origin origin{load<int32_t>(task), load<int32_t>(task + 4), load<uint64_t>(task + 8)};
  if (has_cpu_) origin.cpu = load<uint32_t>(is_sample ? record.data() + cpu_offset() : task + 16);
  if (has_id_) origin.id = load<uint64_t>(record.data() + (is_sample ? 8 : record.size() - 8));
  return origin;
}

void RecordLayout::set_time(std::string& record, uint64_t time) const {
  const bool is_sample = load<perf_event_header>(record.data()).type == PERF_RECORD_SAMPLE;
  record.replace(is_sample ? time_offset() : record.size() - trailer_size() + 8, 8, bytes_of(time));
}

void RecordLayout::append(std::string& out, uint32_t type, uint16_t misc, std::string_view body,
                          const Origin& origin) const {
  const size_t padded = align_up(body.size(), 8);
  append_bytes(out, perf_event_header{type, misc, static_cast<uint16_t>(8 + padded + trailer_size())});
  out.append(body).append(padded - body.size(), '\0');
  append_bytes(out, origin.pid);
  append_bytes(out, origin.tid);
  append_bytes(out, origin.time);
  if (has_cpu_) append_bytes(out, origin.cpu), append_bytes(out, uint32_t{0});
  if (has_id_) append_bytes(out, origin.id);
}

void RecordLayout::append_sample(std::string& out, uint16_t misc, uint64_t ip, const Origin& origin,
                                 std::optional<uint64_t> period, std::string_view rest) const {
  append_bytes(out,
               perf_event_header{PERF_RECORD_SAMPLE, misc,
                                 static_cast<uint16_t>((period ? chain_offset() : period_offset()) + rest.size())});
  if (has_id_) append_bytes(out, origin.id);
  append_bytes(out, ip);
  append_bytes(out, origin.pid);
  append_bytes(out, origin.tid);
  append_bytes(out, origin.time);
  if (has_address_) append_bytes(out, uint64_t{0});
  if (has_cpu_) append_bytes(out, origin.cpu), append_bytes(out, uint32_t{0});
  if (period) append_bytes(out, *period);
  out.append(rest);
}

}  // namespace sonde::capture
