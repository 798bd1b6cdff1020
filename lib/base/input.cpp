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

// Copies a stream to a temporary file, and unpacks it on the way. The features of an ordinary recording are at its
// end, so it has to be stored before it can be read.
class InputSpooler {
 public:
  explicit InputSpooler(Input& input) : input_(input), progress_("Unpacking " + input.name, 0) {}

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

  Status store(std::string_view piece) {
    if (written_ == 0 && !may_be_a_recording(piece)) return not_a_recording(input_.name, piece);
    if (Status stored = write_all(file_.get(), piece); !stored) return no_room(stored.take_error());
    written_ += piece.size();
    progress_.update(written_);
    return {};
  }

  Error no_room(Error error) const {
    return std::move(error).within("cannot unpack " + input_.name).with_hint("set TMPDIR to a folder with room for it");
  }

  Input& input_;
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

Status read_input_into_memory(int fd, std::string_view head, Input& input) {
  auto rest = read_to_end(fd);
  if (!rest) return rest.take_error().within(input.name);
  input.memory = std::make_unique<std::string>(rest.take());
  input.memory->insert(0, head);
  input.bytes = *input.memory;
  return {};
}

}  // namespace

std::string peek_file(const std::string& path, size_t size) {
  // Whoever goes on to read the file says why that cannot be done.
  const Result<Mapping> mapping = path == "-" ? Mapping() : Mapping::of_file(path);
  return mapping ? std::string(mapping->bytes().substr(0, size)) : "";
}

Result<Input> open_input(const std::string& path, Readable readable) {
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
  if (mappable && !compressed) {
    SONDE_TRY(map_input(fd.get(), input));
  } else if (readable == Readable::kAnything && !compressed && input_kind(head) != InputKind::kRecording) {
    SONDE_TRY(read_input_into_memory(fd.get(), head, input));
  } else {
    const UniqueFd spooled = SONDE_TRY(InputSpooler(input).run(fd.get(), head));
    SONDE_TRY(map_input(spooled.get(), input));
  }
  input.kind = input_kind(input.bytes);
  return input;
}

}  // namespace sonde
