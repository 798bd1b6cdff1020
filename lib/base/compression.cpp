// Each library is wrapped as an engine that makes one call of it. The loops around that call are written once.
#include "sonde/base/compression.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>

#include "sonde/base/bytes.h"

namespace sonde {
namespace {

// What one call of a library did.
struct CodecStep {
  size_t taken = 0;
  size_t produced = 0;
  bool complete = false;  // compressing: the flush or the finish is done; decompressing: a stream has ended
  const char* problem = nullptr;
};

}  // namespace

class Compressor::Engine {
 public:
  Engine() = default;
  Engine(const Engine&) = delete;
  virtual ~Engine() = default;
  virtual bool start(int level) = 0;
  virtual CodecStep step(std::string_view input, std::span<char> room, Then then) = 0;
};

class Decompressor::Engine {
 public:
  Engine() = default;
  Engine(const Engine&) = delete;
  virtual ~Engine() = default;
  virtual bool start() = 0;
  virtual CodecStep step(std::string_view input, std::span<char> room) = 0;
};

namespace {

class ZstdPacker : public Compressor::Engine {
 public:
  ~ZstdPacker() override { ZSTD_freeCCtx(context_); }

  bool start(int level) override {
    context_ = ZSTD_createCCtx();
    return context_ && !ZSTD_isError(ZSTD_CCtx_setParameter(context_, ZSTD_c_compressionLevel, level));
  }

  CodecStep step(std::string_view input, std::span<char> room, Compressor::Then then) override {
    ZSTD_EndDirective directive = ZSTD_e_continue;
    if (then == Compressor::Then::kFlush) directive = ZSTD_e_flush;
    if (then == Compressor::Then::kFinish) directive = ZSTD_e_end;
    ZSTD_inBuffer in{input.data(), input.size(), 0};
    ZSTD_outBuffer out{room.data(), room.size(), 0};
    const size_t held_back = ZSTD_compressStream2(context_, &out, &in, directive);
    if (ZSTD_isError(held_back)) return {.problem = ZSTD_getErrorName(held_back)};
    return {in.pos, out.pos, held_back == 0};
  }

 private:
  ZSTD_CCtx* context_ = nullptr;
};

class ZstdUnpacker : public Decompressor::Engine {
 public:
  ~ZstdUnpacker() override { ZSTD_freeDCtx(context_); }

  bool start() override {
    context_ = ZSTD_createDCtx();
    return context_ != nullptr;
  }

  CodecStep step(std::string_view input, std::span<char> room) override {
    ZSTD_inBuffer in{input.data(), input.size(), 0};
    ZSTD_outBuffer out{room.data(), room.size(), 0};
    const size_t wanted = ZSTD_decompressStream(context_, &out, &in);
    // Sound data must not pass for damaged.
    if (ZSTD_getErrorCode(wanted) == ZSTD_error_memory_allocation) throw std::bad_alloc();
    if (ZSTD_isError(wanted)) return {in.pos, out.pos, false, ZSTD_getErrorName(wanted)};
    return {in.pos, out.pos, wanted == 0};
  }

 private:
  ZSTD_DCtx* context_ = nullptr;
};

// zlib chooses the wrapper around its data by the size of the window.
int zlib_window_bits(Codec codec) {
  constexpr int kWithGzipWrapper = 16;
  return codec == Codec::kGzip ? kWithGzipWrapper + MAX_WBITS : MAX_WBITS;
}

// Runs deflate or inflate once, and leaves its code in `result`. They count in 32 bits, so they get a part at a time.
CodecStep run_zlib(int (*function)(z_stream*, int), z_stream& stream, std::string_view input, std::span<char> room,
                   int flush, int& result) {
  constexpr size_t kLargestPart = size_t{1} << 30;
  const size_t offered = std::min(input.size(), kLargestPart);
  const size_t space = std::min(room.size(), kLargestPart);
  stream.next_in = reinterpret_cast<const Bytef*>(input.data());
  stream.avail_in = offered;
  stream.next_out = reinterpret_cast<Bytef*>(room.data());
  stream.avail_out = space;
  result = function(&stream, offered == input.size() ? flush : Z_NO_FLUSH);
  CodecStep step{offered - stream.avail_in, space - stream.avail_out};
  if (result == Z_MEM_ERROR) throw std::bad_alloc();
  // Z_BUF_ERROR only says that there was nothing to do.
  if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR)
    step.problem = stream.msg ? stream.msg : zError(result);
  return step;
}

class ZlibPacker : public Compressor::Engine {
 public:
  explicit ZlibPacker(Codec codec) : codec_(codec) {}
  ~ZlibPacker() override { deflateEnd(&stream_); }

  bool start(int level) override {
    constexpr int kMemoryLevel = 8;
    return deflateInit2(&stream_, level, Z_DEFLATED, zlib_window_bits(codec_), kMemoryLevel, Z_DEFAULT_STRATEGY) ==
           Z_OK;
  }

  CodecStep step(std::string_view input, std::span<char> room, Compressor::Then then) override {
    int flush = Z_NO_FLUSH;
    if (then == Compressor::Then::kFlush) flush = Z_SYNC_FLUSH;
    if (then == Compressor::Then::kFinish) flush = Z_FINISH;
    int result = Z_OK;
    CodecStep step = run_zlib(deflate, stream_, input, room, flush, result);
    step.complete = flush == Z_FINISH ? result == Z_STREAM_END : stream_.avail_out != 0;
    return step;
  }

 private:
  Codec codec_;
  z_stream stream_{};
};

class ZlibUnpacker : public Decompressor::Engine {
 public:
  explicit ZlibUnpacker(Codec codec) : codec_(codec) {}
  ~ZlibUnpacker() override { inflateEnd(&stream_); }

  bool start() override { return inflateInit2(&stream_, zlib_window_bits(codec_)) == Z_OK; }

  CodecStep step(std::string_view input, std::span<char> room) override {
    int result = Z_OK;
    CodecStep step = run_zlib(inflate, stream_, input, room, Z_NO_FLUSH, result);
    step.complete = result == Z_STREAM_END;
    if (step.complete && inflateReset(&stream_) != Z_OK) step.problem = "cannot begin the next stream";
    return step;
  }

 private:
  Codec codec_;
  z_stream stream_{};
};

}  // namespace

std::optional<Codec> codec_of(std::string_view head) {
  if (head.starts_with("\x1f\x8b")) return Codec::kGzip;
  const uint32_t magic = ByteReader(head).u32();
  const bool skippable_frame = (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
  if (magic == ZSTD_MAGICNUMBER || skippable_frame) return Codec::kZstd;
  return std::nullopt;
}

Compressor::Compressor(std::unique_ptr<Engine> engine, size_t piece_size)
    : engine_(std::move(engine)), piece_(new char[piece_size]), piece_size_(piece_size) {}
Compressor::Compressor(Compressor&&) noexcept = default;
Compressor& Compressor::operator=(Compressor&&) noexcept = default;
Compressor::~Compressor() = default;

Result<Compressor> Compressor::create(Codec codec, int level, size_t piece_size) {
  std::unique_ptr<Engine> engine;
  if (codec == Codec::kZstd)
    engine = std::make_unique<ZstdPacker>();
  else
    engine = std::make_unique<ZlibPacker>(codec);
  if (!engine->start(level)) return fail("cannot compress at level {}", level);
  return Compressor(std::move(engine), piece_size);
}

Status Compressor::write(std::string_view input, Then then, const Sink& sink) {
  bool settled = then == Then::kContinue;
  while (!input.empty() || !settled) {
    const CodecStep step = engine_->step(input, {piece_.get(), piece_size_}, then);
    if (step.problem) return fail("cannot compress: {}", step.problem);
    input.remove_prefix(step.taken);
    settled = then == Then::kContinue || step.complete;
    if (step.produced != 0) SONDE_TRY(sink({piece_.get(), step.produced}));
  }
  return {};
}

Decompressor::Decompressor(std::unique_ptr<Engine> engine) : engine_(std::move(engine)) {}
Decompressor::Decompressor(Decompressor&&) noexcept = default;
Decompressor& Decompressor::operator=(Decompressor&&) noexcept = default;
Decompressor::~Decompressor() = default;

Result<Decompressor> Decompressor::create(Codec codec) {
  std::unique_ptr<Engine> engine;
  if (codec == Codec::kZstd)
    engine = std::make_unique<ZstdUnpacker>();
  else
    engine = std::make_unique<ZlibUnpacker>(codec);
  if (!engine->start()) throw std::bad_alloc();
  return Decompressor(std::move(engine));
}

Result<size_t> Decompressor::read(std::string_view& input, std::span<char> room) {
  while (!damage_) {
    if (input.empty() && !inside_stream_) return size_t{0};
    const CodecStep step = engine_->step(input, room);
    const bool advanced = step.taken != 0 || step.produced != 0;
    input.remove_prefix(step.taken);
    damage_ = step.problem;
    if (advanced) inside_stream_ = !step.complete;
    if (step.produced != 0) return step.produced;
    if (!damage_ && (input.empty() || !advanced)) return size_t{0};
  }
  return Error{damage_};
}

Status compress(Codec codec, std::string_view bytes, const Compressor::Sink& sink, int level) {
  Compressor compressor = SONDE_TRY(Compressor::create(codec, level));
  return compressor.write(bytes, Compressor::Then::kFinish, sink);
}

Result<std::string> decompress(Codec codec, std::string_view packed, size_t limit) {
  constexpr size_t kGrowth = size_t{64} << 10;
  if (packed.empty()) return fail("there is no compressed data");
  Decompressor decompressor = SONDE_TRY(Decompressor::create(codec));
  std::string plain;
  while (true) {
    const size_t used = plain.size();
    plain.resize(used + kGrowth);
    Result<size_t> count = decompressor.read(packed, std::span(plain).subspan(used));
    if (!count) return fail("the compressed data is damaged ({})", count.error().message);
    plain.resize(used + *count);
    if (plain.size() > limit) return fail("the compressed data comes to more than {} bytes", limit);
    if (*count == 0) break;
  }
  if (!decompressor.is_whole()) return fail("the compressed data is cut short");
  plain.shrink_to_fit();
  return plain;
}

Status check_expansion(uint64_t compressed, uint64_t expanded, uint64_t offset) {
  constexpr uint64_t kAllowance = uint64_t{64} << 20;
  constexpr uint64_t kLargestRatio = 4096;
  if (expanded <= kAllowance + compressed * kLargestRatio) return {};
  return fail("the compressed data at offset {} expands past the limit of {} times its size", offset, kLargestRatio)
      .with_hint("no recorder writes such data: the file is damaged, so copy it again");
}

uint32_t crc32_of(std::string_view bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

}  // namespace sonde
