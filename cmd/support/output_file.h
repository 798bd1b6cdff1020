// One perf.data that is being recorded: its name, its predecessor, its tally and the build ids of what it sampled.
#pragma once

#include <memory>
#include <optional>

#include "sonde/base/console.h"
#include "sonde/capture/record_layout.h"
#include "sonde/perfdata/writer.h"
#include "support/record_options.h"

namespace sonde::replay {
class ObjectCollector;
}

namespace sonde::cmd {

// Standard output, a pipe or a device: something to write to, but never to rename.
bool is_stream(const std::string& path);

class OutputFile {
 public:
  // The file has a temporary name, and is removed again, until install() is called.
  static Result<std::unique_ptr<OutputFile>> create(const FileOptions& options, perfdata::Metadata metadata);
  ~OutputFile();

  // Gives it its name. A file that had that name becomes NAME.old.
  Status install(const std::string& path);
  Status write(std::string_view records);
  Status end_round();
  Status flush() { return writer_->flush(); }
  Status finish(const Console& console);

  const std::string& path() const { return path_; }
  uint64_t samples() const { return samples_; }
  uint64_t size() const { return writer_->size(); }

 private:
  explicit OutputFile(const FileOptions& options);

  const FileOptions& options_;
  std::string path_;
  bool is_temporary_ = false;
  std::optional<perfdata::Writer> writer_;
  std::unique_ptr<replay::ObjectCollector> objects_;
  capture::RecordLayout layout_;
  uint64_t samples_ = 0, first_time_ = UINT64_MAX, last_time_ = 0;
  uint64_t flushed_at_ = 0;
};

}  // namespace sonde::cmd
