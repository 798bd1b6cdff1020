// A config's buffers and the file behind them. Sources on any thread add chunks of packets.
#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "sonde/perfetto/config.h"
#include "sonde/perfetto/packet.h"

namespace sonde::perfetto {

class TraceStore {
 public:
  using Write = std::function<Status(std::string_view)>;

  TraceStore(const Config& config, Write write);

  // A size for chunks of which the buffer can hold many.
  size_t chunk_size(size_t buffer, size_t preferred) const;
  void add(size_t buffer, std::string chunk);
  ChunkSink sink(size_t buffer);
  // Straight to the file, where no buffer can lose it.
  void write_now(std::string_view chunk);
  // Moves what the buffers hold to the file.
  void drain();
  // Drains, then ends the file with `trailer` and the buffers' statistics.
  Status finish(std::string_view trailer);

  // The file has reached its limit, or cannot be written.
  bool is_closed() const;
  bool has_overwritten(size_t buffer) const;
  // After finish().
  std::vector<Notice> losses() const;

 private:
  struct Buffer {
    BufferConfig config;
    std::deque<std::string> chunks;
    uint64_t used = 0;
    uint64_t bytes_written = 0, bytes_overwritten = 0, bytes_discarded = 0;
    uint64_t chunks_written = 0, chunks_overwritten = 0, chunks_discarded = 0;

    bool has_room_for(size_t size) const { return used + size <= config.size; }
  };

  bool refuses(const Buffer& buffer, size_t size) const;
  void drain_locked();
  void write_locked(std::string_view chunk, uint64_t reserve);
  std::string stats_packet() const;

  mutable std::mutex mutex_;
  std::vector<Buffer> buffers_;
  Write write_;
  bool streams_;
  uint64_t limit_, size_ = 0;
  bool reached_limit_ = false;
  Status status_;
};

}  // namespace sonde::perfetto
