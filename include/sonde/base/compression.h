// zstd, gzip and zlib, as streams and all at once. Nothing else in sonde calls those libraries.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "sonde/base/result.h"

namespace sonde {

enum class Codec { kZstd, kGzip, kZlib };

// The codec of a file that starts with `head`. zlib has no magic number, so it is never the answer.
std::optional<Codec> codec_of(std::string_view head);

class Compressor {
 public:
  static constexpr int kDefaultLevel = 3;
  static constexpr size_t kDefaultPieceSize = size_t{128} << 10;

  // Is given the compressed bytes, in pieces that are never empty and last only for the call.
  using Sink = std::function<Status(std::string_view)>;
  enum class Then {
    kContinue,  // the compressor may hold some of the input back
    kFlush,     // all input so far can be decompressed from the output so far
    kFinish,    // the stream ends
  };
  class Engine;

  // No piece of the output is longer than `piece_size`.
  static Result<Compressor> create(Codec codec, int level = kDefaultLevel, size_t piece_size = kDefaultPieceSize);
  Compressor(Compressor&&) noexcept;
  Compressor& operator=(Compressor&&) noexcept;
  ~Compressor();

  // Takes all of `input`, unless the sink fails.
  Status write(std::string_view input, Then then, const Sink& sink);

 private:
  Compressor(std::unique_ptr<Engine> engine, size_t piece_size);

  std::unique_ptr<Engine> engine_;
  std::unique_ptr<char[]> piece_;
  size_t piece_size_;
};

// Streams that follow one another read as one.
class Decompressor {
 public:
  class Engine;

  static Result<Decompressor> create(Codec codec);
  Decompressor(Decompressor&&) noexcept;
  Decompressor& operator=(Decompressor&&) noexcept;
  ~Decompressor();

  // Decompresses straight into `room`, takes what it used off `input`, and returns how many bytes it wrote. 0 means
  // that it needs more input; after any other count call it again, even with none. What precedes damage is returned
  // first, and the next call fails, with the library's few words for the damage as the message.
  Result<size_t> read(std::string_view& input, std::span<char> room);
  // False where the input so far stops in the middle of a stream, or is damaged.
  bool is_whole() const { return !damage_ && !inside_stream_; }

 private:
  explicit Decompressor(std::unique_ptr<Engine> engine);

  std::unique_ptr<Engine> engine_;
  bool inside_stream_ = false;
  const char* damage_ = nullptr;
};

Status compress(Codec codec, std::string_view bytes, const Compressor::Sink& sink,
                int level = Compressor::kDefaultLevel);
// Fails where the data is damaged, is cut short, or comes to more than `limit` bytes. Memory is taken as the data
// comes, so a size that a hostile file states costs nothing.
Result<std::string> decompress(Codec codec, std::string_view packed, size_t limit);

// Fails once `expanded` bytes out of `compressed` are more than any real recording gives. `offset` is for the message.
Status check_expansion(uint64_t compressed, uint64_t expanded, uint64_t offset);

// The checksum of gzip, and of .gnu_debuglink.
uint32_t crc32_of(std::string_view bytes);

}  // namespace sonde
