#include "sonde/symbols/elf_file.h"

#include <elfutils/libdw.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <gelf.h>
#include <sys/stat.h>

#include <cerrno>

#include "sonde/base/bytes.h"

namespace sonde::symbols {
namespace {

// Paths come from recordings, and opening a device or a FIFO can block or have effects.
Result<UniqueFd> open_regular_file(const std::string& path) {
  struct stat info {};
  if (::stat(path.c_str(), &info) != 0) return system_error(errno, "cannot open {}", path);
  if (!S_ISREG(info.st_mode)) return fail("{} is not a regular file", path);
  return open_file(path, O_RDONLY | O_NONBLOCK);
}

std::string_view slice(std::string_view image, uint64_t offset, uint64_t size) {
  return offset <= image.size() ? image.substr(offset, size) : std::string_view();
}

}  // namespace

Result<std::unique_ptr<ElfFile>> ElfFile::open(const std::string& path) {
  const UniqueFd fd = SONDE_TRY(open_regular_file(path));
  std::unique_ptr<ElfFile> file(new ElfFile);
  file->path_ = path;
  elf_version(EV_CURRENT);
  file->elf_ = elf_begin(fd.get(), ELF_C_READ_MMAP, nullptr);
  // A recording can name thousands of files, so only their mappings are kept.
  if (file->elf_ && elf_cntl(file->elf_, ELF_C_FDREAD) != 0) return fail("cannot read {}", path);
  SONDE_TRY(file->read_headers());
  return file;
}

Result<std::unique_ptr<ElfFile>> ElfFile::from_memory(std::string image, std::string name) {
  std::unique_ptr<ElfFile> file(new ElfFile);
  file->path_ = std::move(name);
  file->owned_image_ = std::move(image);
  elf_version(EV_CURRENT);
  file->elf_ = elf_memory(file->owned_image_.data(), file->owned_image_.size());
  SONDE_TRY(file->read_headers());
  return file;
}

ElfFile::~ElfFile() {
  if (own_dwarf_) dwarf_end(own_dwarf_);
  elf_end(elf_);
}

Status ElfFile::read_headers() {
  GElf_Ehdr header;
  size_t count = 0;
  if (!elf_ || !gelf_getehdr(elf_, &header) || elf_getphdrnum(elf_, &count) != 0)
    return fail("{} is not an ELF file", path_);
  machine_ = header.e_machine;
  GElf_Phdr segment;
  for (size_t index = 0; index < count && gelf_getphdr(elf_, static_cast<int>(index), &segment); ++index)
    if (segment.p_type == PT_LOAD) segments_.push_back({segment.p_offset, segment.p_vaddr, segment.p_filesz});
  const void* id = nullptr;
  if (const ssize_t size = dwelf_elf_gnu_build_id(elf_, &id); size > 0)
    build_id_.assign(static_cast<const char*>(id), size);
  return {};
}

std::string_view ElfFile::image() const {
  size_t size = 0;
  const char* data = elf_rawfile(elf_, &size);
  return {data, size};
}

std::optional<uint64_t> ElfFile::address_of_offset(uint64_t offset) const {
  for (const Segment& segment : segments_)
    if (offset - segment.offset < segment.size) return offset - segment.offset + segment.address;
  return std::nullopt;
}

std::string_view ElfFile::bytes_at(uint64_t address, uint64_t size) const {
  for (const Segment& segment : segments_)
    if (address - segment.address < segment.size)
      return slice(slice(image(), segment.offset, segment.size), address - segment.address, size);
  return {};
}

std::string_view ElfFile::section(std::string_view name) const {
  size_t names = 0;
  if (elf_getshdrstrndx(elf_, &names) != 0) return {};
  GElf_Shdr header;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf_, section)) && gelf_getshdr(section, &header);) {
    const char* found = elf_strptr(elf_, names, header.sh_name);
    if (found && found == name && header.sh_type != SHT_NOBITS) return slice(image(), header.sh_offset, header.sh_size);
  }
  return {};
}

Dwarf* ElfFile::dwarf() {
  if (std::exchange(dwarf_tried_, true)) return own_dwarf_;
  if (!owned_image_.empty()) return own_dwarf_ = dwarf_begin_elf(elf_, DWARF_C_READ, nullptr);
  // libdw finds .dwo and dwz files from the folder of a descriptor, and maps the file, so it gets one of its own.
  const auto fd = open_regular_file(path_);
  own_dwarf_ = fd ? dwarf_begin(fd->get(), DWARF_C_READ) : nullptr;
  const void* id = nullptr;
  const ssize_t size = own_dwarf_ ? dwelf_elf_gnu_build_id(dwarf_getelf(own_dwarf_), &id) : 0;
  const bool same_file = std::string_view(static_cast<const char*>(id), std::max<ssize_t>(size, 0)) == build_id_;
  if (own_dwarf_ && same_file && elf_cntl(dwarf_getelf(own_dwarf_), ELF_C_FDREAD) == 0) return own_dwarf_;
  if (own_dwarf_) dwarf_end(own_dwarf_);
  return own_dwarf_ = dwarf_begin_elf(elf_, DWARF_C_READ, nullptr);
}

std::string build_id_in_notes(std::string_view notes) {
  for (ByteReader reader(notes); !reader.at_end();) {
    const uint32_t name_size = reader.u32(), size = reader.u32(), type = reader.u32();
    const std::string_view name = until_nul(reader.bytes(align_up(name_size, 4)));
    const std::string_view content = reader.bytes(align_up(size, 4)).substr(0, size);
    if (reader.ok() && type == NT_GNU_BUILD_ID && name == "GNU") return std::string(content);
  }
  return "";
}

bool same_build_id(std::string_view a, std::string_view b) {
  const auto significant = [](std::string_view id) {
    return id.substr(0, 20).substr(0, id.substr(0, 20).find_last_not_of('\0') + 1);
  };
  return significant(a) == significant(b);
}

}  // namespace sonde::symbols
