#include "jit_file.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <iterator>

namespace sonde::symbols {
namespace {

constexpr uint64_t kJitFileBlock = uint64_t{1} << 20;
constexpr uint64_t kBytesRemembered = 256;

// Fewer bytes where the file ends.
Result<std::string> read_range(int fd, uint64_t offset, size_t size) {
  if (::lseek(fd, static_cast<off_t>(offset), SEEK_SET) < 0) return system_error(errno, "cannot seek");
  std::string bytes(size, '\0');
  bytes.resize(SONDE_TRY(read_fully(fd, bytes.data(), size)));
  return bytes;
}

void append_map_lines(std::string_view lines, std::vector<JitFunction>& functions) {
  std::vector<JitFunction> parsed = parse_perf_map(lines);
  std::move(parsed.begin(), parsed.end(), std::back_inserter(functions));
}

}  // namespace

bool JitFile::continues(int fd, const FileStatus& now) const {
  if (now.inode != progress_.file.inode || now.generation != progress_.file.generation) return false;
  const std::string& expected = progress_.last_read;
  const Result<std::string> found = read_range(fd, progress_.position - expected.size(), expected.size());
  return found && *found == expected;
}

void JitFile::parse_whole_entries(std::vector<JitFunction>& functions) {
  std::string& unparsed = progress_.unparsed;
  if (format_ == Format::kJitdump) {
    unparsed.erase(0, progress_.jitdump.parse(unparsed, functions));
  } else if (const size_t newline = unparsed.rfind('\n'); newline != std::string::npos) {
    append_map_lines(std::string_view(unparsed).substr(0, newline), functions);
    unparsed.erase(0, newline + 1);
  }
}

std::string JitFile::read_part(JitdumpParts::Extent extent) const {
  const auto fd = open_regular_file(path_);
  const auto now = fd ? FileStatus::of(fd->get()) : fd.error();
  if (!now || !continues(fd->get(), *now)) return "";
  return read_range(fd->get(), extent.position, extent.size).value_or("");
}

Status JitFile::read_new(bool may_grow, std::vector<JitFunction>& functions) {
  const UniqueFd fd = SONDE_TRY(open_regular_file(path_));
  const FileStatus now = SONDE_TRY(FileStatus::of(fd.get()));
  if (!continues(fd.get(), now)) progress_ = {};
  progress_.file = now;
  while (progress_.position < now.size) {
    const uint64_t wanted = std::min(kJitFileBlock, now.size - progress_.position);
    const std::string block = SONDE_TRY(read_range(fd.get(), progress_.position, wanted));
    if (block.empty()) break;
    progress_.position += block.size();
    progress_.last_read = block.substr(block.size() - std::min<size_t>(block.size(), kBytesRemembered));
    progress_.unparsed += block;
    parse_whole_entries(functions);
  }
  progress_.unparsed.shrink_to_fit();
  if (format_ == Format::kPerfMap && !may_grow) append_map_lines(progress_.unparsed, functions);
  return {};
}

}  // namespace sonde::symbols
