// One perf.data that is being recorded: its name, its predecessor, its tally and the build ids of what it sampled.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "sonde/base/console.h"
#include "sonde/base/replaced_file.h"
#include "sonde/perfdata/records.h"
#include "sonde/perfdata/writer.h"
#include "sonde/record/options.h"

namespace sonde::record {

class ObjectCollector;

// Other objects' build ids are in their map records. This one is not, and a killed recording needs it too.
void add_kernel_build_id(perfdata::Metadata& metadata);

class OutputFile {
 public:
  // The file has a temporary name, and is removed again, until install() is called.
  static Result<std::unique_ptr<OutputFile>> create(const FileOptions& options, perfdata::Metadata metadata);
  ~OutputFile();

  // Gives it the options' name. A file that had that name becomes NAME.old.
  Status install() { return file_.commit(); }
  // Gives it, installed or not, the first of these names that is free.
  Status install_as(const std::function<std::string()>& next_name) { return file_.take_free_name(next_name); }
  Status write(std::string_view records);
  Status end_round();
  Status flush() { return writer_->flush(); }
  Status finish(const Console& console);

  const std::string& path() const { return file_.path(); }
  uint64_t samples() const { return samples_; }
  uint64_t size() const { return writer_->size(); }

 private:
  OutputFile(ReplacedFile file, const perf_event_attr& first_event);

  ReplacedFile file_;
  std::optional<perfdata::Writer> writer_;
  std::unique_ptr<ObjectCollector> objects_;
  perfdata::SampleLayout layout_;
  uint64_t samples_ = 0;
  uint64_t first_time_ = UINT64_MAX;
  uint64_t last_time_ = 0;
  uint64_t flush_period_ = 0;
  uint64_t flushed_at_ = 0;
  bool has_room_for_topology_ = true;  // it takes about a kilobyte for each core
};

}  // namespace sonde::record
