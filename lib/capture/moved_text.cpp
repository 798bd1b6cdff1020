#include "moved_text.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <vector>

#include "sonde/base/file.h"

namespace sonde::capture {
namespace {

// None where the file at the path is not the mapped one, or is no 64-bit ELF file.
std::vector<Elf64_Phdr> loaded_segments(int pid, const perfdata::MapRecord& head) {
  const std::string path = fmt::format("/proc/{}/root{}", pid, head.path);
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_ino != head.inode) return {};
  const Result<UniqueFd> file = open_file(path, O_RDONLY | O_NONBLOCK);
  Elf64_Ehdr header;
  if (!file || ::pread(file->get(), &header, sizeof header, 0) != sizeof header) return {};
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64) return {};
  std::vector<Elf64_Phdr> segments(header.e_phnum);
  const auto size = static_cast<ssize_t>(segments.size() * sizeof(Elf64_Phdr));
  if (::pread(file->get(), segments.data(), size, static_cast<off_t>(header.e_phoff)) != size) return {};
  std::erase_if(segments, [](const Elf64_Phdr& segment) { return segment.p_type != PT_LOAD; });
  return segments;
}

}  // namespace

std::optional<perfdata::MapRecord> replaced_text(int pid, const perfdata::MapRecord& head,
                                                 const perfdata::MapRecord& map) {
  const std::vector<Elf64_Phdr> segments = loaded_segments(pid, head);
  if (segments.empty()) return std::nullopt;
  const uint64_t bias = head.start - (segments.front().p_vaddr - segments.front().p_offset);
  for (const Elf64_Phdr& segment : segments) {
    const uint64_t start = bias + segment.p_vaddr;
    if (!(segment.p_flags & PF_X) || map.start >= start + segment.p_filesz || map.start + map.length <= start) continue;
    // It may have been widened to whole huge pages, but nothing lies before the file's start.
    const uint64_t file_start = start - segment.p_offset;
    perfdata::MapRecord text = head;
    text.start = std::max(map.start, file_start);
    text.length = map.start + map.length - text.start;
    text.file_offset = text.start - file_start;
    text.protection = map.protection;
    text.executable = true;
    return text;
  }
  return std::nullopt;
}

}  // namespace sonde::capture
