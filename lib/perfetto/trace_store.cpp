#include "sonde/perfetto/trace_store.h"

#include <algorithm>

#include "sonde/base/text.h"
#include "sonde/perfetto/packet.h"

namespace sonde::perfetto {

TraceStore::TraceStore(const Config& config, Write write)
    : write_(std::move(write)),
      streams_(config.write_into_file),
      limit_(config.max_file_size != 0 ? config.max_file_size : UINT64_MAX) {
  for (const BufferConfig& buffer : config.buffers) buffers_.push_back({buffer});
}

size_t TraceStore::chunk_size(size_t buffer, size_t preferred) const {
  constexpr uint64_t kFewestChunks = 8;
  return std::min<uint64_t>(preferred, std::min(buffers_[buffer].config.size, limit_) / kFewestChunks);
}

ChunkSink TraceStore::sink(size_t buffer) {
  return [this, buffer](std::string chunk) { add(buffer, std::move(chunk)); };
}

// Once a buffer has discarded a chunk it takes no more, so that what it holds has no hole.
bool TraceStore::refuses(const Buffer& buffer, size_t size) const {
  if (streams_) return false;
  if (size > buffer.config.size) return true;
  return buffer.config.discard && (!buffer.has_room_for(size) || buffer.chunks_discarded != 0);
}

void TraceStore::add(size_t index, std::string chunk) {
  if (chunk.empty()) return;
  const std::lock_guard lock(mutex_);
  Buffer& buffer = buffers_[index];
  // With a file to write to, a full buffer is a reason to write early, not to lose anything.
  if (streams_ && (!buffer.has_room_for(chunk.size()) || size_ + buffer.used > limit_)) drain_locked();
  if (refuses(buffer, chunk.size())) {
    ++buffer.chunks_discarded;
    buffer.bytes_discarded += chunk.size();
    return;
  }
  while (!buffer.has_room_for(chunk.size()) && !buffer.chunks.empty()) {
    ++buffer.chunks_overwritten;
    buffer.bytes_overwritten += buffer.chunks.front().size();
    buffer.used -= buffer.chunks.front().size();
    buffer.chunks.pop_front();
  }
  ++buffer.chunks_written;
  buffer.bytes_written += chunk.size();
  buffer.used += chunk.size();
  chunk.shrink_to_fit();
  buffer.chunks.push_back(std::move(chunk));
}

void TraceStore::write_locked(std::string_view chunk, uint64_t reserve) {
  if (size_ + chunk.size() + reserve > limit_) {
    reached_limit_ = true;
  } else if (status_) {
    status_ = write_(chunk);
    size_ += chunk.size();
  }
}

void TraceStore::write_now(std::string_view chunk) {
  const std::lock_guard lock(mutex_);
  write_locked(chunk, 0);
}

void TraceStore::drain_locked() {
  constexpr uint64_t kLargestTrailer = uint64_t{64} << 10;
  constexpr uint64_t kTrailerShare = 16;  // a small file keeps only this fraction of itself free
  const uint64_t room_for_trailer = std::min(limit_ / kTrailerShare, kLargestTrailer);
  for (Buffer& buffer : buffers_) {
    for (; !buffer.chunks.empty(); buffer.chunks.pop_front())
      if (!reached_limit_) write_locked(buffer.chunks.front(), room_for_trailer);
    buffer.used = 0;
  }
}

void TraceStore::drain() {
  const std::lock_guard lock(mutex_);
  drain_locked();
}

std::string TraceStore::stats_packet() const {
  return single_packet<proto::TraceStats>(kNoTime, proto::TracePacket::kTraceStats, [this](auto& stats) {
    for (const Buffer& buffer : buffers_) {
      using Field = proto::BufferStats;
      Builder<Field> entry(stats, proto::TraceStats::kBuffers);
      entry.add_uint64(Field::kBufferSize, buffer.config.size);
      entry.add_uint64(Field::kBytesWritten, buffer.bytes_written);
      entry.add_uint64(Field::kBytesOverwritten, buffer.bytes_overwritten);
      entry.add_uint64(Field::kChunksWritten, buffer.chunks_written);
      entry.add_uint64(Field::kChunksOverwritten, buffer.chunks_overwritten);
      entry.add_uint64(Field::kChunksDiscarded, buffer.chunks_discarded);
    }
  });
}

Status TraceStore::finish(std::string_view trailer) {
  const std::lock_guard lock(mutex_);
  drain_locked();
  write_locked(std::string(trailer) + stats_packet(), 0);
  return std::move(status_);
}

bool TraceStore::is_closed() const {
  const std::lock_guard lock(mutex_);
  return reached_limit_ || !status_;
}

bool TraceStore::has_overwritten(size_t buffer) const {
  const std::lock_guard lock(mutex_);
  return buffers_[buffer].chunks_overwritten != 0;
}

std::vector<Notice> TraceStore::losses() const {
  std::vector<Notice> all;
  for (size_t i = 0; i < buffers_.size(); ++i) {
    const Buffer& buffer = buffers_[i];
    if (const uint64_t lost = buffer.bytes_overwritten + buffer.bytes_discarded)
      all.push_back({fmt::format("buffer {} was full, and its {} {} of {} were lost", i,
                                 buffer.config.discard ? "newest" : "oldest", format_size(lost),
                                 format_size(buffer.bytes_written + buffer.bytes_discarded)),
                     "raise its size_kb, or set write_into_file: true"});
  }
  if (reached_limit_)
    all.push_back({fmt::format("the trace ends where the file reached its limit of {}", format_size(limit_))});
  return all;
}

}  // namespace sonde::perfetto
