#include "packing.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include <array>
#include <memory>

namespace sonde::timeline {
namespace {

constexpr std::string_view kBase64Alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
constexpr size_t kUnpackStep = size_t{64} << 10;

}  // namespace

std::string to_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '=');
  const auto byte = [bytes](size_t index) -> uint32_t {
    return index < bytes.size() ? static_cast<uint8_t>(bytes[index]) : 0;
  };
  char* out = text.data();
  for (size_t in = 0; in < bytes.size(); in += 3, out += 4) {
    const uint32_t group = byte(in) << 16 | byte(in + 1) << 8 | byte(in + 2);
    out[0] = kBase64Alphabet[group >> 18];
    out[1] = kBase64Alphabet[group >> 12 & 63];
    if (in + 1 < bytes.size()) out[2] = kBase64Alphabet[group >> 6 & 63];
    if (in + 2 < bytes.size()) out[3] = kBase64Alphabet[group & 63];
  }
  return text;
}

std::string from_base64(std::string_view text) {
  std::array<int8_t, 256> values{};
  values.fill(-1);
  for (size_t i = 0; i < kBase64Alphabet.size(); ++i) values[kBase64Alphabet[i]] = static_cast<int8_t>(i);
  std::string bytes;
  uint32_t bits = 0, count = 0;
  for (const unsigned char c : text) {
    if (values[c] < 0) continue;
    bits = bits << 6 | values[c];
    if ((count += 6) >= 8) bytes += static_cast<char>(bits >> (count -= 8));
  }
  return bytes;
}

std::optional<std::string> unpack_zstd(std::string_view packed, size_t limit) {
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  std::string plain;
  ZSTD_inBuffer input{packed.data(), packed.size(), 0};
  for (size_t size = 0; context && size <= limit;) {
    plain.resize(size + kUnpackStep);
    ZSTD_outBuffer output{plain.data(), plain.size(), size};
    const size_t wanted = ZSTD_decompressStream(context.get(), &output, &input);
    size = output.pos;
    if (ZSTD_isError(wanted) || (wanted != 0 && input.pos == input.size && size < plain.size())) break;
    if (wanted == 0 && input.pos == input.size && size <= limit)
      return plain.resize(size), plain.shrink_to_fit(), plain;
  }
  return std::nullopt;
}

std::optional<std::string> unpack_zlib(std::string_view packed, size_t limit) {
  z_stream stream{.next_in = reinterpret_cast<const Bytef*>(packed.data()),
                  .avail_in = static_cast<uInt>(packed.size())};
  std::string plain;
  int status = inflateInit(&stream);
  while (status == Z_OK && stream.total_out <= limit) {
    plain.resize(stream.total_out + kUnpackStep);
    stream.next_out = reinterpret_cast<Bytef*>(plain.data() + stream.total_out);
    stream.avail_out = kUnpackStep;
    status = inflate(&stream, Z_NO_FLUSH);
  }
  plain.resize(stream.total_out);
  inflateEnd(&stream);
  if (status != Z_STREAM_END || plain.size() > limit) return std::nullopt;
  return plain;
}

}  // namespace sonde::timeline
