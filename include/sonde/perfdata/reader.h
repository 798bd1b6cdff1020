// Opens any recorder's perf.data and gives its records in file order: whole, uncompressed, in our byte order.
// Damage is not an error while there is something to show: reading stops or skips, and notices() says what is missing.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "sonde/base/input.h"
#include "sonde/base/notice.h"
#include "sonde/base/result.h"
#include "sonde/perfdata/metadata.h"
#include "sonde/perfdata/records.h"

namespace sonde::perfdata {

struct FileFacts {
  bool pipe_mode = false;
  bool swapped = false;
  Section data;
  uint64_t size = 0;                           // 0 for a stream
  int64_t modified_at = 0;                     // nanoseconds since 1970
  std::string count_records;                   // those that `stat record` writes, where they are in our byte order
  std::map<uint32_t, uint64_t> record_counts;  // by type; complete once the last record has been read
};

class Reader {
 public:
  // "-" is standard input. The file may have been compressed with gzip or zstd, or be the folder that
  // `perf record --threads` writes.
  static Result<Reader> open(const std::string& path);
  static Result<Reader> from_input(Input input);
  // `bytes` must outlive the reader.
  static Result<Reader> from_memory(std::string_view bytes, const std::string& name = "the recording");
  Reader(Reader&&) noexcept;
  ~Reader();

  // Complete after open() for ordinary files. Pipe-mode files may add to it later, and then revision() changes.
  const Metadata& metadata() const;
  uint64_t revision() const;

  // The kernel's records and FINISHED_ROUND; all others go into the metadata. Empty at the end.
  Result<Chunk> next();
  // Lets go of the pages of a mapped file that have been dealt with. Their records stay valid, so a wrong guess only
  // costs time. Call it every few megabytes, with the first record that is still to be handed out, if any.
  void release_pages(const char* oldest_unused = nullptr);
  void release_all_pages();
  // Bytes of a mapped file that next() will come to soon, and that no earlier call has given. Any thread may fetch
  // them.
  std::string_view take_upcoming();

  uint64_t position() const;
  // Where a record that next() has given is in the file. 0 for one that was compressed, swapped or read from a pipe.
  uint64_t offset_of(Record record) const;
  const FileFacts& facts() const;
  std::vector<Notice> notices() const;

 private:
  class State;
  explicit Reader(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace sonde::perfdata
