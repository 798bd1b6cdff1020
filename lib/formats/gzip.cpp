#define ZLIB_CONST
#include <zlib.h>

#include <memory>

#include "sonde/formats/formats.h"

namespace sonde::formats {

Status write_gzip(std::string_view bytes, Output& out) {
  constexpr int kLevel = 3, kGzipWindow = 16 + MAX_WBITS, kMemoryLevel = 8;
  constexpr size_t kStep = size_t{256} << 10;
  z_stream stream{};
  if (deflateInit2(&stream, kLevel, Z_DEFLATED, kGzipWindow, kMemoryLevel, Z_DEFAULT_STRATEGY) != Z_OK)
    return fail("cannot start to compress: out of memory");
  const std::unique_ptr<z_stream, decltype(&deflateEnd)> cleanup(&stream, deflateEnd);
  std::string buffer(kStep, '\0');
  for (int status = Z_OK; status != Z_STREAM_END;) {
    if (stream.avail_in == 0) {
      stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
      stream.avail_in = std::min(bytes.size(), kStep);
      bytes.remove_prefix(stream.avail_in);
    }
    stream.next_out = reinterpret_cast<Bytef*>(buffer.data());
    stream.avail_out = buffer.size();
    status = deflate(&stream, bytes.empty() ? Z_FINISH : Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END) return fail("cannot compress: zlib error {}", status);
    out.write({buffer.data(), buffer.size() - stream.avail_out});
  }
  return {};
}

}  // namespace sonde::formats
