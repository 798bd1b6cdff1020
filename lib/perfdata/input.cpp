#include "sonde/perfdata/input.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include <cerrno>
#include <vector>

#include "sonde/base/bytes.h"
#include "sonde/base/progress.h"
#include "sonde/base/text.h"
#include "sonde/perfdata/format.h"

namespace sonde::perfdata {
namespace {

constexpr size_t kSpoolStep = size_t{1} << 20;
constexpr std::string_view kGzipMagic = "\x1f\x8b", kZstdMagic = "\x28\xb5\x2f\xfd";

bool is_compressed(std::string_view head) {
  const bool skippable_zstd_frame =
      head.size() >= 4 && (load<uint32_t>(head.data()) & ~15U) == ZSTD_MAGIC_SKIPPABLE_START;
  return head.starts_with(kGzipMagic) || head.starts_with(kZstdMagic) || skippable_zstd_frame;
}

// Either byte order's magic, or the name of a bundle's first member.
bool may_be_a_recording(std::string_view head) {
  return head.starts_with("PERF") || head.starts_with("2ELI") || head.starts_with("perf");
}

bool is_pipe_mode(std::string_view head) {
  ByteReader header(head);
  const uint64_t magic = header.u64(), size = header.u64();
  return (magic == kMagic || magic == byte_swap(kMagic) || head.starts_with("PERFFILE")) &&
         (size == sizeof(PipeHeader) || size == byte_swap(sizeof(PipeHeader)));
}

// Copies, inflates or decompresses, as the first bytes of the input call for.
class Expander {
 public:
  explicit Expander(std::string_view head) : gzip_(head.starts_with(kGzipMagic)), buffer_(kSpoolStep) {
    if (gzip_) damaged_ = inflateInit2(&zlib_, 16 + MAX_WBITS) != Z_OK;
    if (!gzip_ && is_compressed(head)) zstd_ = ZSTD_createDCtx();
  }
  Expander(const Expander&) = delete;
  ~Expander() {
    if (gzip_) inflateEnd(&zlib_);
    ZSTD_freeDCtx(zstd_);
  }

  // Takes some of `input`. Gives nothing only when it needs more, or the data is damaged.
  std::string_view expand(std::string_view& input) {
    if (!gzip_ && !zstd_) return std::exchange(input, {});
    size_t produced = 0;
    while (!damaged_ && produced == 0) {
      const size_t before = input.size();
      produced = gzip_ ? inflate_some(input) : decompress_some(input);
      if (input.size() == before) break;
    }
    return {buffer_.data(), produced};
  }
  bool damaged() const { return damaged_; }
  bool whole() const { return !damaged_ && !inside_frame_; }

 private:
  size_t inflate_some(std::string_view& input) {
    zlib_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(input.data()));
    zlib_.avail_in = input.size();
    zlib_.next_out = reinterpret_cast<Bytef*>(buffer_.data());
    zlib_.avail_out = buffer_.size();
    const int result = inflate(&zlib_, Z_NO_FLUSH);
    input.remove_prefix(input.size() - zlib_.avail_in);
    if (result != Z_BUF_ERROR) inside_frame_ = result != Z_STREAM_END;
    damaged_ = result == Z_STREAM_END ? inflateReset(&zlib_) != Z_OK : result != Z_OK && result != Z_BUF_ERROR;
    return buffer_.size() - zlib_.avail_out;
  }

  size_t decompress_some(std::string_view& input) {
    ZSTD_inBuffer in{input.data(), input.size(), 0};
    ZSTD_outBuffer out{buffer_.data(), buffer_.size(), 0};
    const size_t result = ZSTD_decompressStream(zstd_, &out, &in);
    input.remove_prefix(in.pos);
    if (in.pos || out.pos) inside_frame_ = result != 0;
    damaged_ = ZSTD_isError(result);
    return out.pos;
  }

  bool gzip_, damaged_ = false, inside_frame_ = false;
  z_stream zlib_{};
  ZSTD_DCtx* zstd_ = nullptr;
  std::vector<char> buffer_;
};

Error spool_failure(Error error, const std::string& name) {
  return std::move(error).within("cannot unpack " + name).with_hint("set TMPDIR to a folder with room for it");
}

// The features of an ordinary file are at its end, so a stream has to be stored before it can be read.
Result<UniqueFd> spool(int source, std::string pending, Input& input) {
  std::string path = temporary_directory() + "/sonde-XXXXXX";
  UniqueFd file(::mkostemp(path.data(), O_CLOEXEC));
  if (!file || ::unlink(path.c_str()) != 0)
    return spool_failure(system_error(errno, "cannot create {}", path), input.name);

  Expander expander(pending);
  Progress progress("Unpacking " + input.name, 0);
  uint64_t taken = 0, written = 0;
  while (!pending.empty() && !expander.damaged()) {
    taken += pending.size();
    for (std::string_view rest = pending, piece; !(piece = expander.expand(rest)).empty();) {
      // Rather than store what may be huge, or never end.
      if (written == 0 && piece.size() >= 4 && !may_be_a_recording(piece)) return not_a_recording(input.name, piece);
      SONDE_TRY(check_expansion(taken, written += piece.size(), taken - rest.size()));
      if (Status stored = write_all(file.get(), piece); !stored) return spool_failure(stored.take_error(), input.name);
      progress.update(written);
    }
    pending.resize(kSpoolStep);
    pending.resize(SONDE_TRY(read_fully(source, pending.data(), pending.size())));
  }
  input.compression_cut_short = !expander.whole();
  if (input.compression_cut_short && written == 0)
    return fail("{} is compressed, but is damaged or cut short at its very start", input.name)
        .with_hint("copy it again");
  return file;
}

}  // namespace

Status check_expansion(uint64_t compressed, uint64_t expanded, uint64_t offset) {
  if (expanded <= kExpansionAllowance + compressed * kMostExpansion) return {};
  return fail("the compressed data at offset {} expands past the limit of {} times its size", offset, kMostExpansion)
      .with_hint("no recorder writes such data: the file is damaged, so copy it again");
}

Result<Input> open_input(const std::string& path) {
  Input input{path == "-" ? "standard input" : path};
  if (path == "-" && ::isatty(STDIN_FILENO))
    return fail("standard input is a terminal").with_hint("pipe a recording in, or name a file with -i");
  auto opened = path == "-" ? Result<UniqueFd>(UniqueFd(::dup(STDIN_FILENO))) : open_file(path, O_RDONLY);
  if (!opened && opened.error().code == EACCES)
    return opened.take_error().with_hint("recordings are private to their owner: use sudo, or chown the file");
  if (!opened) return opened.take_error().with_hint("make a recording with 'sonde record', or name one with -i");
  UniqueFd fd = opened.take();
  struct stat info {};
  if (::fstat(fd.get(), &info) != 0) return system_error(errno, "cannot read {}", input.name);
  if (S_ISDIR(info.st_mode)) return Error{input.name + " is a folder", "name a recording with -i", EISDIR};
  const bool regular = S_ISREG(info.st_mode) && info.st_size > 0;
  if (regular) input.modified_at = info.st_mtim.tv_sec * static_cast<int64_t>(kNanosPerSecond) + info.st_mtim.tv_nsec;

  std::string head(sizeof(PipeHeader), '\0');
  head.resize(SONDE_TRY(read_fully(fd.get(), head.data(), head.size())));
  if (!regular && is_pipe_mode(head)) {
    input.stream = std::move(fd);
    input.stream_head = head;
    return input;
  }
  if (!regular || is_compressed(head)) fd = SONDE_TRY(spool(fd.get(), head, input));
  input.mapping = SONDE_TRY(Mapping::create(fd.get(), ::lseek(fd.get(), 0, SEEK_END), PROT_READ, MAP_PRIVATE));
  input.bytes = input.mapping.bytes();
  return input;
}

}  // namespace sonde::perfdata
