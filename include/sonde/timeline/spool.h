// Keeps a capture's pages in a file until the capture is over, so that it can be longer than memory.
//
// The file is NAME.partial, beside the output, and `sonde convert` reads it wherever it stops. It is tracing data, as
// in perf.data, and then entries: a SpoolEntry, and `size` bytes.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sonde/base/output.h"
#include "sonde/base/replaced_file.h"
#include "sonde/timeline/trace.h"

namespace sonde::timeline {

struct SpoolEntry {
  enum class Kind : uint16_t {
    kPage,
    kTaskNames,   // as in saved_cmdlines
    kProcessIds,  // as in saved_tgids
    kKernelRelease,
    kBootId,           // within the same boot, the running kernel names the addresses
    kPartialSchedule,  // no bytes: see Trace
  };

  Kind kind;
  uint16_t ring;
  uint32_t cpu, size;
};

// "" where it is unknown.
std::string running_boot_id();

class PageSpool {
 public:
  // Where `output` is a stream, or nothing can be made beside it, the file is a nameless one in the temporary folder.
  static Result<PageSpool> create(const std::string& output, std::string_view tracing_data);

  void add(uint32_t ring, uint32_t cpu, std::string_view page);
  void add(SpoolEntry::Kind kind, std::string_view text);
  // Puts what has been added beyond the reach of a kill. The first call gives the file its name.
  void save();
  // As when the disk is full. The pages so far are still good.
  bool failed() const { return out_.failed(); }
  bool has_pages() const { return !pages_.empty(); }
  // Gives the trace the pages.
  Status finish(Decoder& decoder, Trace& trace);

  // Empty until it has a name. The file then stays unless it is removed.
  std::string path() const { return is_named_ ? file_->path() : ""; }
  Status remove();

 private:
  PageSpool() = default;
  int fd() const { return file_ ? file_->fd() : nameless_.get(); }
  void write(std::string_view bytes);

  std::optional<ReplacedFile> file_;
  UniqueFd nameless_;
  bool is_named_ = false;
  Output out_;
  uint64_t size_ = 0;
  std::map<std::pair<uint32_t, uint32_t>, std::vector<std::pair<uint64_t, uint32_t>>> pages_;  // offsets and sizes
};

}  // namespace sonde::timeline
