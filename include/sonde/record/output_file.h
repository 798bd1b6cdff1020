// One perf.data that is being recorded: its name, its predecessor, its tally and the build ids of what it sampled.
#pragma once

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

class OutputFile {
 public:
  // The file has a temporary name, and is removed again, until install() is called.
  static Result<std::unique_ptr<OutputFile>> create(const FileOptions& options, perfdata::Metadata metadata);
  ~OutputFile();

  // Gives it its name. A file that had that name becomes NAME.old.
  Status install(const std::string& path);
  // Gives an installed file another name, which is free.
  Status rename(const std::string& path);
  Status write(std::string_view records);
  Status end_round();
  Status flush() { return writer_->flush(); }
  Status finish(const Console& console);

  const std::string& path() const { return path_; }
  uint64_t samples() const { return samples_; }
  uint64_t size() const { return writer_->size(); }

 private:
  OutputFile(std::string path, const perf_event_attr& first_event);

  std::string path_;
  std::optional<ReplacedFile> file_;  // empty for a stream
  std::optional<perfdata::Writer> writer_;
  std::unique_ptr<ObjectCollector> objects_;
  perfdata::SampleLayout layout_;
  uint64_t samples_ = 0;
  uint64_t first_time_ = UINT64_MAX;
  uint64_t last_time_ = 0;
  uint64_t flushed_at_ = 0;
};

}  // namespace sonde::record
