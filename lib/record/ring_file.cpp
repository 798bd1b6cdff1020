#include "sonde/record/ring_file.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace sonde::record {

std::string RingFile::path_for(const std::string& output) {
  const std::string_view name = base_name(output);
  return fmt::format("{}ring.{}", output.substr(0, output.size() - name.size()), name);
}

Result<std::unique_ptr<RingFile>> RingFile::create(const std::string& output, perfdata::Metadata metadata,
                                                   const Rescue& rescue) {
  std::unique_ptr<RingFile> ring(new RingFile(path_for(output), std::move(metadata)));
  SONDE_TRY(ring->begin(ReplacedFile::Previous::kKeepAsOld, [](perfdata::Writer&) { return Status(); }));
  // Where there is no caretaker, or it fails, the file only keeps its own name.
  const auto duty = [&] {
    ReplacedFile file = ReplacedFile::existing(ring->path_);
    if (path_exists(file.path())) rescue(file).take();
  };
  ring->caretaker_ = Caretaker::start(duty).value_or(nullptr);
  return ring;
}

Status RingFile::begin(ReplacedFile::Previous previous, const Contents& contents) {
  ReplacedFile file = SONDE_TRY(ReplacedFile::open(path_, previous, perfdata::kRecordingMode));
  perfdata::Writer writer = SONDE_TRY(perfdata::Writer::create(file, metadata_));
  SONDE_TRY(contents(writer));
  SONDE_TRY(writer.flush());
  SONDE_TRY(file.commit());
  path_ = file.path();
  size_at_start_ = writer.size();
  writer_.emplace(std::move(writer));
  file_.emplace(std::move(file));
  return {};
}

Status RingFile::end_round(uint64_t remembered_bytes, const Contents& remembered) {
  const bool is_too_large = writer_->size() - size_at_start_ > std::max(size_at_start_, remembered_bytes) &&
                            writer_->size() > 2 * remembered_bytes;
  if (is_too_large || !path_exists(path_)) return begin(ReplacedFile::Previous::kReplace, remembered);
  SONDE_TRY(writer_->end_round());
  return writer_->flush();
}

Status RingFile::remove() {
  caretaker_.reset();
  if (::unlink(path_.c_str()) != 0 && errno != ENOENT) return system_error(errno, "cannot remove {}", path_);
  return {};
}

}  // namespace sonde::record
