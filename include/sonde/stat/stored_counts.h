// Counts in a perf.data file, as `perf stat record` stores them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sonde/base/output.h"
#include "sonde/perfdata/reader.h"
#include "sonde/perfdata/writer.h"
#include "sonde/stat/counts.h"

namespace sonde::counting {

class CountStore {
 public:
  // `metadata` describes the machine and the command. Nothing is written before the first table.
  static Result<CountStore> open(const std::string& path, perfdata::Metadata metadata);

  // Each interval, and then the totals. They are of the whole, or of each CPU.
  Status add(const Table& table);
  Status finish(const Console& console);

 private:
  CountStore(ReplacedFile file, perfdata::Metadata metadata) : file_(std::move(file)), metadata_(std::move(metadata)) {}
  Status begin(const Table& first);

  ReplacedFile file_;
  perfdata::Metadata metadata_;
  std::optional<perfdata::Writer> writer_;
  std::vector<uint64_t> ids_;  // by row
  std::vector<Total> sums_;    // likewise, over the intervals so far, and not scaled
};

// Whether the file holds counts, and so no samples.
bool has_stored_counts(const perfdata::Reader& reader);
// A table for each interval, or else one of the totals.
Result<std::vector<Table>> read_stored_counts(perfdata::Reader& reader, bool by_cpu);
// What `script` prints: each reading as it is stored.
Status print_stored_readings(perfdata::Reader& reader, Output& out);

}  // namespace sonde::counting
