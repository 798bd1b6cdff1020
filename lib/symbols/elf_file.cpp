#include "sonde/symbols/elf_file.h"

#include <elfutils/libdw.h>
#include <elfutils/libdwelf.h>
#include <gelf.h>

#include <bit>
#include <cerrno>

#include <sys/mman.h>
#include "dwarf_image.h"
#include "dynamic_sections.h"
#include "sonde/base/bytes.h"
#include "sonde/base/ending.h"
#include "sonde/symbols/dwarf_sections.h"

namespace sonde::symbols {
namespace {

std::string_view slice(std::string_view image, uint64_t offset, uint64_t size) {
  return offset <= image.size() ? image.substr(offset, size) : std::string_view();
}

// libelf refuses all work until it has been told its version, which it keeps in a global.
void start_libelf() { [[maybe_unused]] static const unsigned kVersion = elf_version(EV_CURRENT); }

}  // namespace

Result<std::unique_ptr<ElfFile>> ElfFile::open(const std::string& path) {
  const UniqueFd fd = SONDE_TRY(open_regular_file(path));
  return from_descriptor(fd.get(), path);
}

Result<std::unique_ptr<ElfFile>> ElfFile::from_descriptor(int fd, const std::string& path) {
  std::unique_ptr<ElfFile> file(new ElfFile);
  file->path_ = path;
  file->status_ = SONDE_TRY(FileStatus::of(fd));
  file->watch_ = SONDE_TRY(FileWatch::of(fd, path));
  start_libelf();
  errno = 0;
  file->elf_ = elf_begin(fd, ELF_C_READ_MMAP, nullptr);
  // A recording can name thousands of files, so only their mappings are kept.
  const bool is_open = file->elf_ && elf_cntl(file->elf_, ELF_C_FDREAD) == 0;
  if (!is_open) end_if_out_of_memory();  // it must not pass for a file without names
  if (file->elf_ && !is_open) return fail("cannot read {}", path);
  SONDE_TRY(file->read_headers());
  // Without a build id, nothing would tell a file that was only touched from another build.
  if (const std::string_view id = file->section(".note.gnu.build-id"); !id.empty())
    file->watch_->know_by(file->image_, id);
  return file;
}

Result<std::unique_ptr<ElfFile>> ElfFile::from_memory(std::string image, std::string name) {
  std::unique_ptr<ElfFile> file(new ElfFile);
  file->path_ = std::move(name);
  file->owned_image_ = std::move(image);
  start_libelf();
  file->elf_ = elf_memory(file->owned_image_.data(), file->owned_image_.size());
  SONDE_TRY(file->read_headers());
  return file;
}

ElfFile::ElfFile() = default;

ElfFile::~ElfFile() {
  if (eh_frame_) dwarf_cfi_end(*eh_frame_);
  elf_end(elf_);
}

Status ElfFile::read_headers() {
  GElf_Ehdr header;
  size_t count = 0;
  if (!elf_ || !gelf_getehdr(elf_, &header) || elf_getphdrnum(elf_, &count) != 0)
    return fail("{} is not an ELF file", path_);
  type_ = header.e_type;
  machine_ = header.e_machine;
  is_64_bit_ = header.e_ident[EI_CLASS] == ELFCLASS64;
  swapped_ = (header.e_ident[EI_DATA] == ELFDATA2LSB) != (std::endian::native == std::endian::little);
  entry_point_ = header.e_entry;
  size_t image_size = 0;
  const char* image_start = elf_rawfile(elf_, &image_size);
  image_ = {image_start, image_size};

  GElf_Phdr segment;
  for (size_t index = 0; index < count && gelf_getphdr(elf_, static_cast<int>(index), &segment); ++index)
    if (segment.p_type == PT_LOAD) segments_.push_back({segment.p_offset, segment.p_vaddr, segment.p_filesz});
  read_section_headers();
  has_section_headers_ = sections_.size() > 1;
  is_cut_short_ = header.e_shoff != 0 && !has_section_headers_ &&
                  slice(image_, header.e_shoff, UINT64_MAX).size() < size_t{header.e_shnum} * header.e_shentsize;
  if (!has_section_headers_) infer_sections();
  const void* id = nullptr;
  if (const ssize_t size = dwelf_elf_gnu_build_id(elf_, &id); size > 0)
    build_id_.assign(static_cast<const char*>(id), size);
  return {};
}

bool ElfFile::is_program() const {
  if (type_ == ET_EXEC) return true;
  for (ByteReader entries(section(".dynamic"), swapped_); entries.ok() && entries.remaining() > 0;) {
    const uint64_t tag = is_64_bit_ ? entries.u64() : entries.u32();
    const uint64_t value = is_64_bit_ ? entries.u64() : entries.u32();
    if (tag == DT_FLAGS_1) return value & DF_1_PIE;
  }
  return false;
}

// A file whose section headers are gone or damaged still has code, so this keeps those that it can read.
void ElfFile::read_section_headers() {
  sections_.emplace_back();
  size_t names = 0;
  if (elf_getshdrstrndx(elf_, &names) != 0) return;
  GElf_Shdr header;
  for (Elf_Scn* next = elf_nextscn(elf_, nullptr); next && gelf_getshdr(next, &header);
       next = elf_nextscn(elf_, next)) {
    const char* name = elf_strptr(elf_, names, header.sh_name);
    sections_.push_back({.name = name ? name : "",
                         .bytes = header.sh_type == SHT_NOBITS ? "" : slice(image_, header.sh_offset, header.sh_size),
                         .type = header.sh_type,
                         .link = header.sh_link,
                         .flags = header.sh_flags,
                         .address = header.sh_addr,
                         .size = header.sh_size});
  }
}

void ElfFile::infer_sections() {
  GElf_Phdr segment;
  for (int index = 0; gelf_getphdr(elf_, index, &segment); ++index) {
    const std::string_view bytes = slice(image_, segment.p_offset, segment.p_filesz);
    const auto add = [&](std::string_view name, uint64_t flags) {
      sections_.push_back({name, bytes, SHT_PROGBITS, SHN_UNDEF, flags, segment.p_vaddr, segment.p_filesz});
    };
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X)) add(".text", SHF_ALLOC | SHF_EXECINSTR);
    if (segment.p_type == PT_INTERP) add(".interp", SHF_ALLOC);
    if (segment.p_type == PT_GNU_EH_FRAME) add(".eh_frame_hdr", SHF_ALLOC);
    if (segment.p_type == PT_DYNAMIC) add_dynamic_sections(*this, bytes, sections_);
  }
}

std::optional<uint64_t> ElfFile::address_of_offset(uint64_t offset) const {
  for (const Segment& segment : segments_)
    if (offset - segment.offset < segment.size) return offset - segment.offset + segment.address;
  return std::nullopt;
}

std::string_view ElfFile::bytes_at(uint64_t address, uint64_t size) const {
  for (const Segment& segment : segments_)
    if (address - segment.address < segment.size)
      return slice(slice(image_, segment.offset, segment.size), address - segment.address, size);
  return {};
}

const ElfFile::Section* ElfFile::find_section(std::string_view name) const {
  for (const Section& section : sections_)
    if (section.name == name && section.type != SHT_NOBITS) return &section;
  return nullptr;
}

std::string_view ElfFile::section(std::string_view name) const {
  const Section* found = find_section(name);
  return found ? found->bytes : std::string_view();
}

// Without it, the stacks that needed it are counted as cut for want of a rule.
std::unique_ptr<DwarfImage> ElfFile::open_debug_frame() const {
  constexpr std::string_view kName = ".debug_frame";
  dwarf_sections_ = std::make_unique<DwarfSections>(*this);
  const Result<std::string_view> frames = dwarf_sections_->read(kName);
  return frames ? DwarfImage::create(*this, {{kName, *frames}}).value_or(nullptr) : nullptr;
}

Dwarf* ElfFile::Libdw::dwarf() const {
  if (!file_.dwarf_sections_) file_.debug_frame_ = file_.open_debug_frame();
  return file_.debug_frame_ ? file_.debug_frame_->dwarf() : nullptr;
}

bool ElfFile::has_changed() const { return watch_ && watch_->has_changed(); }

void ElfFile::release_pages() const {
  constexpr size_t kLeastWorthwhile = size_t{1} << 20;
  const bool is_mapped = watch_ != nullptr;
  // Nothing but our size depends on it, so that it can fail does not matter.
  if (is_mapped && image_.size() >= kLeastWorthwhile)
    ::madvise(const_cast<char*>(image_.data()), image_.size(), MADV_DONTNEED);
}

Dwarf_CFI* ElfFile::Libdw::eh_frame() const {
  if (!file_.eh_frame_) file_.eh_frame_ = dwarf_getcfi_elf(file_.elf_);
  return *file_.eh_frame_;
}

std::string build_id_in_notes(std::string_view notes) {
  constexpr uint64_t kNoteAlignment = 4;
  for (ByteReader reader(notes); !reader.at_end();) {
    const uint32_t name_size = reader.u32();
    const uint32_t size = reader.u32();
    const uint32_t type = reader.u32();
    const std::string_view name = until_nul(reader.bytes(align_up(name_size, kNoteAlignment)));
    const std::string_view content = reader.bytes(align_up(size, kNoteAlignment)).substr(0, size);
    if (reader.ok() && type == NT_GNU_BUILD_ID && name == "GNU") return std::string(content);
  }
  return "";
}

bool same_build_id(std::string_view a, std::string_view b) {
  const auto significant = [](std::string_view id) {
    const std::string_view kept = id.substr(0, kRecordedBuildIdSize);
    return kept.substr(0, kept.find_last_not_of('\0') + 1);
  };
  return significant(a) == significant(b);
}

}  // namespace sonde::symbols
