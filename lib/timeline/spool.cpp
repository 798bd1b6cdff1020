#include "sonde/timeline/spool.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>

#include "sonde/base/temporary.h"

namespace sonde::timeline {

Result<PageSpool> PageSpool::create(const std::string& folder) {
  Error error;
  for (const std::string& place : {folder, temporary_directory(), std::string("/tmp")}) {
    if (place.empty()) continue;
    auto fd = TemporaryFile::create_unnamed(place);
    if (!fd) {
      error = fd.take_error();
      continue;
    }
    PageSpool spool;
    spool.fd_ = fd.take();
    spool.out_ = Output(spool.fd_.get(), "the captured pages in " + place);
    return spool;
  }
  return std::move(error).with_hint("set TMPDIR to a folder with room");
}

void PageSpool::add(uint32_t ring, uint32_t cpu, std::string_view page) {
  pages_[{ring, cpu}].emplace_back(size_, page.size());
  size_ += page.size();
  out_.write(page);
}

Status PageSpool::finish(Decoder& decoder, Trace& trace) {
  if (const Status flushed = out_.flush(); !flushed)
    trace.warnings.push_back({"the trace ends early: " + flushed.error().message, "free some space there"});
  const off_t written = ::lseek(fd_.get(), 0, SEEK_END);
  if (written < 0) return system_error(errno, "cannot read the captured pages");
  const auto mapping =
      std::make_shared<Mapping>(SONDE_TRY(Mapping::create(fd_.get(), written, PROT_READ, MAP_PRIVATE)));
  trace.keep(mapping);
  for (const auto& [key, places] : pages_) {
    Trace::Ring& ring = trace.rings.emplace_back(Trace::Ring{&decoder, key.second});
    for (const auto& [offset, size] : places)
      if (offset + size <= mapping->size()) ring.pages.push_back(mapping->bytes().substr(offset, size));
  }
  return {};
}

}  // namespace sonde::timeline
