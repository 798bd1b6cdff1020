// What a flight recorder has in memory, kept in a file too, so that SIGKILL does not take it.
//
// The file is an unfinished recording named ring.NAME, beside the output. Records are added as they come. Once it is
// about twice as large as it need be, a new one that starts with what is in memory takes its place in one step.
// If the recorder dies, a caretaker gives the file the output's name. If both die, it stays where it is, and opens.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "sonde/base/caretaker.h"
#include "sonde/base/replaced_file.h"
#include "sonde/perfdata/writer.h"

namespace sonde::record {

class RingFile {
 public:
  // Gives a ring that has outlived its recorder the name under which the user will look for it.
  using Rescue = std::function<Status(ReplacedFile& ring)>;
  using Contents = std::function<Status(perfdata::Writer& writer)>;

  static std::string path_for(const std::string& output);
  static Result<std::unique_ptr<RingFile>> create(const std::string& output, perfdata::Metadata metadata,
                                                  const Rescue& rescue);

  Status write(std::string_view records) { return writer_->write(records); }
  // `remembered` writes all that is in memory, which is `remembered_bytes` of records, and the tasks from before them.
  Status end_round(uint64_t remembered_bytes, const Contents& remembered);
  // Without this, the file stays.
  Status remove();

  const std::string& path() const { return path_; }

 private:
  RingFile(std::string path, perfdata::Metadata metadata) : path_(std::move(path)), metadata_(std::move(metadata)) {}
  Status begin(ReplacedFile::Previous previous, const Contents& contents);

  std::string path_;
  perfdata::Metadata metadata_;
  std::optional<ReplacedFile> file_;
  std::optional<perfdata::Writer> writer_;
  uint64_t size_at_start_ = 0;
  std::unique_ptr<Caretaker> caretaker_;
};

}  // namespace sonde::record
