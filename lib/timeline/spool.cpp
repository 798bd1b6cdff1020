#include "sonde/timeline/spool.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>

#include "sonde/base/bytes.h"
#include "sonde/base/temporary.h"

namespace sonde::timeline {

std::string running_boot_id() { return read_trimmed("/proc/sys/kernel/random/boot_id").value_or(""); }

Result<PageSpool> PageSpool::create(const std::string& output, std::string_view tracing_data) {
  PageSpool spool;
  const std::string path = output + ".partial";
  if (!is_stream(output) && !is_stream(path)) {
    SONDE_TRY(refuse_if_being_written(path));
    if (auto file = ReplacedFile::open(path, ReplacedFile::Previous::kKeepAsOld)) spool.file_.emplace(file.take());
  }
  if (!spool.file_) {
    auto fd = TemporaryFile::create_unnamed();
    if (!fd) fd = TemporaryFile::create_unnamed("/tmp");
    if (!fd) return fd.take_error().with_hint("set TMPDIR to a folder with room");
    spool.nameless_ = fd.take();
  }
  spool.out_ = Output(spool.fd(), spool.file_ ? path : "the captured pages in " + temporary_directory());
  spool.write(tracing_data);
  SONDE_TRY(spool.out_.flush());
  return spool;
}

void PageSpool::write(std::string_view bytes) {
  size_ += bytes.size();
  out_.write(bytes);
}

void PageSpool::add(uint32_t ring, uint32_t cpu, std::string_view page) {
  const SpoolEntry entry{SpoolEntry::Kind::kPage, static_cast<uint16_t>(ring), cpu, static_cast<uint32_t>(page.size())};
  write(bytes_of(entry));
  pages_[{ring, cpu}].emplace_back(size_, page.size());
  write(page);
}

void PageSpool::add(SpoolEntry::Kind kind, std::string_view text) {
  write(bytes_of(SpoolEntry{kind, 0, 0, static_cast<uint32_t>(text.size())}));
  write(text);
}

// finish() reports a failed write. Without a name, the file still serves a run that ends well.
void PageSpool::save() {
  out_.flush().take();
  if (file_) is_named_ = file_->commit().ok();
}

Status PageSpool::remove() {
  if (is_named_ && ::unlink(path().c_str()) != 0 && errno != ENOENT)
    return system_error(errno, "cannot remove {}", path());
  return {};
}

Status PageSpool::finish(Decoder& decoder, Trace& trace) {
  if (const Status flushed = out_.flush(); !flushed)
    trace.warnings.push_back({"the trace ends early: " + flushed.error().message, "free some space there"});
  const off_t written = ::lseek(fd(), 0, SEEK_END);
  if (written < 0) return system_error(errno, "cannot read the captured pages");
  const auto mapping = std::make_shared<Mapping>(SONDE_TRY(Mapping::create(fd(), written, PROT_READ, MAP_PRIVATE)));
  trace.keep(mapping);
  for (const auto& [key, places] : pages_) {
    Trace::Ring& ring = trace.rings.emplace_back(Trace::Ring{&decoder, key.second});
    for (const auto& [offset, size] : places)
      if (offset + size <= mapping->size()) ring.pages.push_back(mapping->bytes().substr(offset, size));
  }
  return {};
}

}  // namespace sonde::timeline
