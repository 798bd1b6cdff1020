// All events of one capture share their leading sample fields and the trailer of other records. That lets the
// recorder read and make records without looking up their event.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "sonde/capture/sink.h"

namespace sonde::capture {

struct Origin {
  int32_t pid = 0;
  int32_t tid = 0;
  uint64_t time = 0;
  uint32_t cpu = 0;
  uint64_t id = 0;
};

// Samples are [IDENTIFIER] IP TID TIME [ADDR] [CPU] PERIOD, then what varies by event.
class RecordLayout {
 public:
  RecordLayout() = default;
  explicit RecordLayout(uint64_t sample_type)
      : has_id_(sample_type & PERF_SAMPLE_IDENTIFIER),
        has_address_(sample_type & PERF_SAMPLE_ADDR),
        has_cpu_(sample_type & PERF_SAMPLE_CPU) {}

  bool has_id() const { return has_id_; }
  size_t ip_offset() const { return has_id_ ? 16 : 8; }
  size_t time_offset() const { return ip_offset() + 16; }
  size_t cpu_offset() const { return time_offset() + (has_address_ ? 16 : 8); }
  size_t period_offset() const { return cpu_offset() + (has_cpu_ ? 8 : 0); }
  // Where the call chain is, for an event that has one.
  size_t chain_offset() const { return period_offset() + 8; }
  size_t trailer_size() const { return 16 + (has_cpu_ ? 8 : 0) + (has_id_ ? 8 : 0); }

  // Of a sample, or of any other record of the kernel's.
  Origin origin(std::string_view record) const;
  void set_time(std::string& record, uint64_t time) const;
  // Appends a record that is not a sample. `body` is padded to 8 bytes.
  void append(std::string& out, uint32_t type, uint16_t misc, std::string_view body, const Origin& origin) const;
  // Appends a sample. `rest` is what follows the period, which events of BPF programs lack.
  void append_sample(std::string& out, uint16_t misc, uint64_t ip, const Origin& origin, std::optional<uint64_t> period,
                     std::string_view rest) const;

 private:
  bool has_id_ = false;
  bool has_address_ = false;
  bool has_cpu_ = false;
};

}  // namespace sonde::capture
