#include "dwarf_image.h"

#include <elfutils/libdw.h>
#include <gelf.h>

#include <algorithm>
#include <cerrno>

#include "sonde/base/bytes.h"
#include "sonde/base/ending.h"

namespace sonde::symbols {
namespace {

// After ELF's null section and that of the names.
constexpr uint16_t kSectionOfNames = 1, kFirstSuppliedSection = 2;

// In the class and byte order of `file`, by which libdw reads the sections. Those are all empty.
template <typename FileHeader, typename SectionHeader>
std::string headers_like(const ElfFile& file, const std::vector<DwarfImage::Section>& sections) {
  const auto set = [&]<typename Field>(Field& field, uint64_t value) {
    field = file.swapped() ? byte_swap(static_cast<Field>(value)) : static_cast<Field>(value);
  };
  std::vector<SectionHeader> table(kFirstSuppliedSection);
  std::string names(1, '\0');
  for (const DwarfImage::Section& section : sections) {
    SectionHeader& header = table.emplace_back();
    set(header.sh_name, names.size());
    set(header.sh_type, SHT_PROGBITS);
    names.append(section.name).push_back('\0');
  }
  set(table[kSectionOfNames].sh_type, SHT_STRTAB);
  set(table[kSectionOfNames].sh_offset, sizeof(FileHeader) + table.size() * sizeof(SectionHeader));
  set(table[kSectionOfNames].sh_size, names.size());

  FileHeader header{};
  std::copy_n(file.image().begin(), EI_NIDENT, header.e_ident);
  set(header.e_type, ET_DYN);
  set(header.e_machine, file.machine());
  set(header.e_version, EV_CURRENT);
  set(header.e_ehsize, sizeof(FileHeader));
  set(header.e_shoff, sizeof(FileHeader));
  set(header.e_shentsize, sizeof(SectionHeader));
  set(header.e_shnum, table.size());
  set(header.e_shstrndx, kSectionOfNames);

  std::string image(bytes_of(header));
  for (const SectionHeader& entry : table) append_bytes(image, entry);
  return image + names;
}

// libdw would print a message of its own, and exit.
__attribute__((noreturn)) void on_libdw_out_of_memory() { end_out_of_memory(); }

}  // namespace

Result<std::unique_ptr<DwarfImage>> DwarfImage::create(const ElfFile& file, const std::vector<Section>& sections) {
  std::unique_ptr<DwarfImage> image(new DwarfImage);
  image->headers_ = file.is_64_bit() ? headers_like<Elf64_Ehdr, Elf64_Shdr>(file, sections)
                                     : headers_like<Elf32_Ehdr, Elf32_Shdr>(file, sections);
  image->elf_ = elf_memory(image->headers_.data(), image->headers_.size());
  for (size_t index = 0; index < sections.size(); ++index) {
    Elf_Data* data = elf_getdata(elf_getscn(image->elf_, kFirstSuppliedSection + index), nullptr);
    if (!data) return fail("cannot read the DWARF of {}: {}", file.path(), elf_errmsg(-1));
    data->d_buf = const_cast<char*>(sections[index].bytes.data());  // libdw only reads it
    data->d_size = sections[index].bytes.size();
  }
  errno = 0;
  image->dwarf_ = dwarf_begin_elf(image->elf_, DWARF_C_READ, nullptr);
  if (!image->dwarf_) return libdw_failure(file);
  dwarf_new_oom_handler(image->dwarf_, on_libdw_out_of_memory);
  return image;
}

DwarfImage::~DwarfImage() {
  dwarf_end(dwarf_);
  elf_end(elf_);
}

Error libdw_failure(const ElfFile& file) {
  end_if_out_of_memory();
  return fail("cannot read the DWARF of {}: {}", file.path(), dwarf_errmsg(-1));
}

}  // namespace sonde::symbols
