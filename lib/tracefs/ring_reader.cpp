#include "sonde/tracefs/ring_reader.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "sonde/base/text.h"
#include "sonde/tracefs/page.h"

namespace sonde::tracefs {
namespace {

constexpr size_t kPagesPerPass = 128;
constexpr size_t kShortPageDivisor = 4;

Result<UniqueFd> open_ring(const std::string& path) {
  auto fd = open_file(path, O_RDONLY | O_NONBLOCK);
  if (rlimit limit{}; !fd && fd.error().code == EMFILE && ::getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    if (::setrlimit(RLIMIT_NOFILE, &limit) == 0) return open_file(path, O_RDONLY | O_NONBLOCK);
  }
  return fd;
}

}  // namespace

Result<RingReader> RingReader::open(const Buffer& buffer) {
  RingReader reader(buffer);
  // Before Linux 6.8 there is no such file, and a page is the machine's.
  const auto page_kb = parse_integer<size_t>(read_trimmed(buffer.path("buffer_subbuf_size_kb")).value_or(""));
  reader.page_.resize(page_kb ? *page_kb << 10 : ::getpagesize());
  for (const std::string& name : SONDE_TRY(list_directory(buffer.path("per_cpu")))) {
    const auto cpu = name.starts_with("cpu") ? parse_integer<uint32_t>(name.substr(std::strlen("cpu"))) : std::nullopt;
    if (!cpu) continue;
    auto fd = open_ring(buffer.path("per_cpu/" + name + "/trace_pipe_raw"));
    if (!fd && fd.error().code == ENODEV) continue;
    if (!fd) return Tracefs::explain(fd.error().code, fmt::format("open the trace buffer of CPU {}", *cpu));
    reader.rings_.push_back({*cpu, fd.take()});
  }
  std::sort(reader.rings_.begin(), reader.rings_.end(), [](const Ring& a, const Ring& b) { return a.cpu < b.cpu; });
  return reader;
}

std::vector<int> RingReader::descriptors() const {
  std::vector<int> fds;
  fds.reserve(rings_.size());
  for (const Ring& ring : rings_) fds.push_back(ring.fd.get());
  return fds;
}

Result<size_t> RingReader::read_page(const Ring& ring, const PageHandler& handle) {
  const ssize_t size = ::read(ring.fd.get(), page_.data(), page_.size());
  // A CPU that has never been online has no ring.
  if (size == 0 || (size < 0 && (errno == EAGAIN || errno == ENODEV))) return size_t{0};
  if (size < 0) return system_error(errno, "cannot read the trace buffer of CPU {}", ring.cpu);
  const std::string_view page(page_.data(), size);
  const size_t used = PageDecoder(page, {}).used_size();
  handle(ring.cpu, page.substr(0, used));
  return used;
}

Result<std::vector<uint32_t>> RingReader::read_some(const PageHandler& handle) {
  std::vector<uint32_t> behind;
  for (const Ring& ring : rings_) {
    size_t pages = 0;
    // A short page is the one being written, unless it is the rest of the one that we stopped in. Reading on would
    // only chase the events that our own reads cause.
    for (; pages < kPagesPerPass; ++pages) {
      const size_t used = SONDE_TRY(read_page(ring, handle));
      if (used == 0 || (pages > 0 && used < page_.size() / kShortPageDivisor)) break;
    }
    if (pages == kPagesPerPass) behind.push_back(ring.cpu);
  }
  return behind;
}

Status RingReader::read_rest(const PageHandler& handle) {
  for (const Ring& ring : rings_)
    while (SONDE_TRY(read_page(ring, handle)) != 0) continue;
  return {};
}

std::vector<CpuStats> RingReader::stats() const {
  std::vector<CpuStats> all;
  for (const Ring& ring : rings_) {
    CpuStats& stats = all.emplace_back(CpuStats{.cpu = ring.cpu});
    // A CPU that has never been online has no statistics, and has lost nothing.
    const std::string text = buffer_.read(fmt::format("per_cpu/cpu{}/stats", ring.cpu)).value_or("");
    for (std::string_view line : split(text, '\n')) {
      const std::string_view key = take_until(line, ':');
      const uint64_t value = parse_integer<uint64_t>(trim(line)).value_or(0);
      if (key == "entries") stats.entries = value;
      if (key == "overrun") stats.overrun = value;
      if (key == "commit overrun") stats.commit_overrun = value;
      if (key == "dropped events") stats.dropped = value;
      if (key == "read events") stats.read_events = value;
    }
  }
  return all;
}

uint64_t RingReader::lost() const {
  uint64_t total = 0;
  for (const CpuStats& cpu : stats()) total += cpu.lost();
  return total;
}

Result<RunLoop> create_tracing_loop(const std::vector<std::string>& command) {
  return RunLoop::create(command, {.forwards_signal = true, .shortest_round_nanos = kNanosPerMilli});
}

Result<const EventFormat*> load_format(const Tracefs& tracefs, std::string_view system, std::string_view name,
                                       TracingData& data) {
  const std::string text = SONDE_TRY(tracefs.read(fmt::format("events/{}/{}/format", system, name)));
  EventFormat format = SONDE_TRY(EventFormat::parse(system, text));
  const uint32_t id = format.id;
  return &data.formats.emplace(id, std::move(format)).first->second;
}

}  // namespace sonde::tracefs
