// Writes perf.data, as a file or in pipe mode, so that it can be read however the writing ends.
//
// An unfinished file is a valid one: its data begins with the metadata as pipe-mode records, and flush() keeps the
// header's data size current. finish() writes the usual feature sections and moves the data's start past those records.
#pragma once

#include <optional>
#include <string>

#include "sonde/base/compression.h"
#include "sonde/base/replaced_file.h"
#include "sonde/perfdata/metadata.h"

namespace sonde::perfdata {

// Stacks and kernel addresses are nobody else's business.
constexpr mode_t kRecordingMode = 0600;

class Writer {
 public:
  // Standard output is written in pipe mode.
  // Records are compressed where `metadata.compression` is set, at its level.
  static Result<Writer> create(const ReplacedFile& file, Metadata metadata);
  // Pipe mode is also used where `fd` cannot seek. `name` appears in errors.
  static Result<Writer> over(UniqueFd fd, std::string name, Metadata metadata, bool pipe_mode = false);

  // Whole records. After a failure the file holds every record up to the last good write.
  Status write(std::string_view records);
  // Adds FINISHED_ROUND, unless the round was empty.
  Status end_round();
  // Puts what has been written beyond the reach of a kill.
  Status flush();
  Status finish();

  // What is added here before finish(), such as build ids, is written too. The events must stay as they are.
  Metadata& metadata() { return metadata_; }
  // Records that are not flushed yet count at their uncompressed size.
  uint64_t size() const { return written_ + buffer_.size(); }
  uint64_t uncompressed_bytes() const { return record_bytes_; }

 private:
  // What stays in the file of a write that fails part way.
  enum class Keep { kNothing, kWholeRecords };

  Writer() = default;
  Status begin();
  std::string file_tables();
  Status spill();
  Status emit_compressed(std::string_view bytes);
  Status emit(std::string_view bytes, Keep keep = Keep::kNothing);
  Status write_header();

  UniqueFd fd_;
  std::string name_;
  Metadata metadata_;
  bool pipe_mode_ = false;
  FileHeader header_;
  uint64_t written_ = 0;
  uint64_t records_offset_ = 0;  // after the metadata records
  uint64_t record_bytes_ = 0;
  uint64_t bytes_at_round_ = 0;
  size_t build_ids_written_ = 0;
  std::string buffer_;
  std::string compressed_;
  std::optional<Compressor> compressor_;
};

}  // namespace sonde::perfdata
