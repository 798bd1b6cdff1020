#include "sonde/timeline/spool.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>

#include "sonde/base/text.h"

namespace sonde::timeline {

Result<PageSpool> PageSpool::create(const std::string& folder) {
  PageSpool spool;
  for (const std::string& place : {folder, environment("TMPDIR"), std::string("/tmp")}) {
    std::string path = place + "/.sonde-pages-XXXXXX";
    if (!place.empty()) spool.fd_.reset(::mkostemp(path.data(), O_CLOEXEC));
    if (!spool.fd_) continue;
    ::unlink(path.c_str());
    spool.out_ = Output(spool.fd_.get(), "the captured pages in " + place);
    return spool;
  }
  return system_error(errno, "cannot create a temporary file").with_hint("set TMPDIR to a folder with room");
}

void PageSpool::add(uint32_t ring, uint32_t cpu, std::string_view page) {
  pages_[{ring, cpu}].emplace_back(size_, page.size());
  size_ += page.size();
  out_.write(page);
}

Status PageSpool::finish(Decoder& decoder, Trace& trace) {
  if (const Status flushed = out_.flush(); !flushed)
    trace.warnings.push_back({"the trace ends early: " + flushed.error().message, "free some space there"});
  const off_t written = std::max<off_t>(::lseek(fd_.get(), 0, SEEK_END), 0);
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

std::vector<std::pair<uint32_t, unsigned>> LoadMeter::measure(std::string_view proc_stat) {
  constexpr size_t kIdle = 4, kWaitingForIo = 5, kStolen = 8;
  std::vector<std::pair<uint32_t, unsigned>> loads;
  for (const std::string_view line : split(proc_stat, '\n')) {
    if (!line.starts_with("cpu")) break;
    const auto words = split(line, ' ');
    const auto cpu = parse_integer<uint32_t>(words[0].substr(3));
    if (!cpu) continue;
    uint64_t busy = 0, all = 0;
    for (size_t i = 1; i < words.size() && i <= kStolen; ++i) {
      const uint64_t ticks = parse_integer<uint64_t>(words[i]).value_or(0);
      all += ticks;
      if (i != kIdle && i != kWaitingForIo) busy += ticks;
    }
    const auto [was_busy, was_all] = std::exchange(ticks_[*cpu], {busy, all});
    if (was_all != 0 && all > was_all && busy >= was_busy)
      loads.emplace_back(*cpu, std::min<uint64_t>(100, (busy - was_busy) * 100 / (all - was_all)));
  }
  return loads;
}

}  // namespace sonde::timeline
