#include "sonde/base/input.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <optional>

#include "sonde/base/bytes.h"
#include "sonde/base/compression.h"
#include "sonde/base/progress.h"
#include "sonde/base/temporary.h"
#include "sonde/base/text.h"
#include "sonde/base/text_input.h"

namespace sonde {
namespace {

// A recording starts with its magic number and the size of its header. In pipe mode those two are all of the header.
constexpr uint64_t kPipeHeaderSize = 16;

bool is_pipe_mode(std::string_view head) {
  ByteReader header(head);
  header.skip(sizeof(uint64_t));
  const uint64_t size = header.u64();
  return input_kind(head) == InputKind::kRecording && (size == kPipeHeaderSize || size == byte_swap(kPipeHeaderSize));
}

// Either byte order's magic, or the name of a bundle's first member.
bool may_be_a_recording(std::string_view head) {
  constexpr size_t kEnoughToTell = 4;
  return head.size() < kEnoughToTell || head.starts_with("PERF") || head.starts_with("2ELI") ||
         head.starts_with("perf");
}

using TextCheck = std::function<bool(std::string_view head)>;

bool may_be_text_or_a_trace(std::string_view head, const TextCheck& wants_text) {
  constexpr size_t kEnoughToJudge = size_t{64} << 10;
  const InputKind kind = input_kind(head);
  if (wants_text && kind != InputKind::kText) return false;
  if (wants_text && head.size() >= kEnoughToJudge) return wants_text(recoded_text(head).value_or(std::string(head)));
  // Text that was captured from a terminal or a device may have a NUL in it.
  return is_text(kind) || kind == InputKind::kTraceDat ||
         (kind == InputKind::kBinary && head.substr(0, kInputHeadSize).find('\n') != std::string_view::npos);
}

// Returns how many bytes came, which is fewer than `size` only at the end.
Result<size_t> append_from(int fd, size_t size, std::string& bytes) {
  const size_t used = bytes.size();
  bytes.resize(used + size);
  const size_t count = SONDE_TRY(read_fully(fd, bytes.data() + used, size));
  bytes.resize(used + count);
  return count;
}

// Copies a stream to a temporary file, and unpacks it on the way. The features of an ordinary recording are at its
// end, so it has to be stored before it can be read.
class InputSpooler {
 public:
  InputSpooler(Input& input, Readable readable, const TextCheck& wants_text)
      : input_(input), readable_(readable), wants_text_(wants_text), progress_("Unpacking " + input.name, 0) {}

  // `head` is what has been read from `source` already.
  Result<UniqueFd> run(int source, std::string head) {
    auto file = TemporaryFile::create_unnamed();
    if (!file) return no_room(file.take_error());
    file_ = file.take();
    if (const auto codec = codec_of(head)) {
      decompressor_.emplace(SONDE_TRY(Decompressor::create(*codec)));
      unpacked_.resize(kStep);
    }
    std::string chunk = std::move(head);
    // The first piece to be unpacked has to be long enough to show what it is.
    if (decompressor_) SONDE_TRY(append_from(source, kStep, chunk));
    while (!chunk.empty() && !damaged_) {
      taken_ += chunk.size();
      SONDE_TRY(decompressor_ ? unpack(*decompressor_, chunk) : store(chunk));
      chunk.resize(kStep);
      chunk.resize(SONDE_TRY(read_fully(source, chunk.data(), chunk.size())));
    }
    input_.compression_cut_short = decompressor_ && !decompressor_->is_whole();
    if (input_.compression_cut_short && written_ == 0)
      return fail("{} is compressed, but is damaged or cut short at its very start", input_.name)
          .with_hint("copy it again");
    return std::move(file_);
  }

 private:
  static constexpr size_t kStep = size_t{1} << 20;

  Status unpack(Decompressor& decompressor, std::string_view packed) {
    while (true) {
      const Result<size_t> count = decompressor.read(packed, unpacked_);
      damaged_ = !count;  // what came before the damage is still read, with a warning
      if (damaged_ || *count == 0) return {};
      SONDE_TRY(store({unpacked_.data(), *count}));
      SONDE_TRY(check_expansion(taken_, written_, taken_ - packed.size()));
    }
  }

  bool is_readable(std::string_view head) const {
    return may_be_a_recording(head) || (readable_ == Readable::kAnything && may_be_text_or_a_trace(head, wants_text_));
  }

  Status store(std::string_view piece) {
    if (written_ == 0 && !is_readable(piece)) return not_a_recording(input_.name, piece);
    if (Status stored = write_all(file_.get(), piece); !stored) return no_room(stored.take_error());
    written_ += piece.size();
    progress_.update(written_);
    return {};
  }

  Error no_room(Error error) const {
    return std::move(error).within("cannot unpack " + input_.name).with_hint("set TMPDIR to a folder with room for it");
  }

  Input& input_;
  Readable readable_;
  const TextCheck& wants_text_;
  Progress progress_;
  UniqueFd file_;
  std::optional<Decompressor> decompressor_;
  std::string unpacked_;
  uint64_t taken_ = 0;
  uint64_t written_ = 0;
  bool damaged_ = false;
};

Result<UniqueFd> open_input_path(const std::string& path) {
  if (path == "-") {
    if (::isatty(STDIN_FILENO))
      return fail("standard input is a terminal").with_hint("pipe a recording in, or name a file with -i");
    UniqueFd copy(::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0));
    if (!copy) return system_error(errno, "cannot read standard input");
    return copy;
  }
  auto opened = open_file(path, O_RDONLY);
  if (opened) return opened;
  if (opened.error().code == EACCES)
    return opened.take_error().with_hint("recordings are private to their owner: use sudo, or chown the file");
  return opened.take_error().with_hint("make a recording with 'sonde record', or name one with -i");
}

Status map_input(int fd, Input& input) {
  const off_t size = ::lseek(fd, 0, SEEK_END);
  if (size < 0) return system_error(errno, "cannot read {}", input.name);
  input.mapping = SONDE_TRY(Mapping::create(fd, size, PROT_READ, MAP_PRIVATE));
  input.bytes = input.mapping.bytes();
  return {};
}

// Reads on after `head`. True where the stream has ended, and so is short enough to stay in memory.
Result<bool> read_short_stream(int fd, std::string& head) {
  constexpr size_t kStep = size_t{64} << 10, kMostInMemory = size_t{8} << 20;
  while (head.size() < kMostInMemory)
    if (SONDE_TRY(append_from(fd, kStep, head)) < kStep) return true;
  return false;
}

void settle_text(Input& input) {
  if (std::optional<std::string> recoded = recoded_text(input.bytes)) {
    input.memory = std::make_unique<std::string>(std::move(*recoded));
    input.bytes = *input.memory;
    input.kind = input_kind(input.bytes);
  }
  // Half a line may still look whole, with another number in it.
  if (input.compression_cut_short) input.bytes = input.bytes.substr(0, input.bytes.rfind('\n') + 1);
}

}  // namespace

std::string peek_file(const std::string& path, size_t size) {
  // Whoever goes on to read the file says why that cannot be done.
  const Result<Mapping> mapping = path == "-" ? Mapping() : Mapping::of_file(path);
  return mapping ? std::string(mapping->bytes().substr(0, size)) : "";
}

std::string peek_unpacked(const std::string& path, size_t size) {
  constexpr size_t kEnoughForOneBlock = size_t{256} << 10;
  const std::optional<Codec> codec = codec_of(peek_file(path));
  if (!codec) return peek_file(path, size);
  const std::string head = peek_file(path, size + kEnoughForOneBlock);
  std::string_view packed = head;
  std::string start(size, '\0');
  Result<Decompressor> decompressor = Decompressor::create(*codec);
  const Result<size_t> count = decompressor ? decompressor->read(packed, start) : decompressor.take_error();
  start.resize(count ? *count : 0);
  return start;
}

Result<Input> open_input(const std::string& path, Readable readable, const TextCheck& wants_text) {
  Input input{path == "-" ? "standard input" : path};
  UniqueFd fd = SONDE_TRY(open_input_path(path));
  struct stat info {};
  if (::fstat(fd.get(), &info) != 0) return system_error(errno, "cannot read {}", input.name);
  if (S_ISDIR(info.st_mode)) return Error{input.name + " is a folder", "name a recording with -i", EISDIR};
  // Files of /proc and /sys say that they are empty.
  const bool mappable = S_ISREG(info.st_mode) && info.st_size > 0;
  if (mappable) input.modified_at = info.st_mtim.tv_sec * static_cast<int64_t>(kNanosPerSecond) + info.st_mtim.tv_nsec;

  std::string head(kPipeHeaderSize, '\0');
  head.resize(SONDE_TRY(read_fully(fd.get(), head.data(), head.size())));
  if (!mappable && is_pipe_mode(head)) {
    input.stream = std::move(fd);
    input.stream_head = head;
    return input;
  }
  const bool compressed = codec_of(head).has_value();
  const bool may_stay_in_memory =
      readable == Readable::kAnything && !compressed && input_kind(head) != InputKind::kRecording;
  if (mappable && !compressed) {
    input.mapping = SONDE_TRY(Mapping::of_file(fd.get(), path == "-" ? "/dev/stdin" : path));
    input.bytes = input.mapping.bytes();
  } else if (may_stay_in_memory && SONDE_TRY(read_short_stream(fd.get(), head))) {
    input.memory = std::make_unique<std::string>(std::move(head));
    input.bytes = *input.memory;
  } else {
    const UniqueFd spooled = SONDE_TRY(InputSpooler(input, readable, wants_text).run(fd.get(), std::move(head)));
    SONDE_TRY(map_input(spooled.get(), input));
  }
  input.kind = input_kind(input.bytes);
  if (readable == Readable::kAnything && input.kind == InputKind::kText) settle_text(input);
  return input;
}

Notice cut_short_notice(const std::string& name) {
  return {fmt::format("{}: its compressed data is damaged or cut short, so only what comes before that is read", name),
          "copy it again"};
}

}  // namespace sonde
