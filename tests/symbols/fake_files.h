// Small ELF files and jitdumps for the tests of symbols, and the map records that refer to them.
#pragma once

#include <elf.h>
#include <sys/utsname.h>

#include <fstream>
#include <string>
#include <vector>

#include "sonde/base/bytes.h"
#include "sonde/symbols/object_store.h"
#include "test_support.h"

namespace sonde::testing {

constexpr uint64_t kCodeOffset = 0x100;    // in the file
constexpr uint64_t kCodeAddress = 0x4100;  // of the same byte
constexpr uint64_t kFunctionSize = 16;

// A library whose functions lie end to end. The size of `build_id` is a multiple of 4.
inline std::string elf_with(const std::vector<std::string>& functions, const std::string& build_id = "") {
  enum SectionIndex : uint16_t { kNull, kText, kNote, kSymbols, kStrings, kSectionCount };
  std::string strings = '\0' + std::string(".strtab") + '\0';  // the one section that has a name
  std::string symbols(sizeof(Elf64_Sym), '\0');
  uint64_t address = kCodeAddress;
  for (const std::string& name : functions) {
    append_bytes(symbols, Elf64_Sym{static_cast<uint32_t>(strings.size()), ELF64_ST_INFO(STB_GLOBAL, STT_FUNC), 0,
                                    kText, address, kFunctionSize});
    strings += name + '\0';
    address += kFunctionSize;
  }
  std::string note;
  if (!build_id.empty()) {
    append_bytes(note, Elf64_Nhdr{sizeof "GNU", static_cast<uint32_t>(build_id.size()), NT_GNU_BUILD_ID});
    note.append("GNU", sizeof "GNU").append(build_id);
  }

  std::string image(kCodeOffset, '\0');
  std::string sections(sizeof(Elf64_Shdr), '\0');
  const auto add = [&](Elf64_Shdr header, const std::string& content) {
    header.sh_offset = image.size();
    header.sh_size = content.size();
    append_bytes(sections, header);
    image += content;
    image.resize(align_up(image.size(), sizeof(uint64_t)));
  };
  add({.sh_type = SHT_PROGBITS, .sh_flags = SHF_ALLOC | SHF_EXECINSTR, .sh_addr = kCodeAddress},
      std::string(address - kCodeAddress, '\0'));
  add({.sh_type = SHT_NOTE, .sh_addralign = sizeof(uint32_t)}, note);
  add({.sh_type = SHT_SYMTAB, .sh_link = kStrings, .sh_entsize = sizeof(Elf64_Sym)}, symbols);
  add({.sh_name = 1, .sh_type = SHT_STRTAB}, strings);

  std::string headers;
  append_bytes(headers, Elf64_Ehdr{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                                   .e_type = ET_DYN,
                                   .e_machine = EM_X86_64,
                                   .e_version = EV_CURRENT,
                                   .e_phoff = sizeof(Elf64_Ehdr),
                                   .e_shoff = image.size(),
                                   .e_ehsize = sizeof(Elf64_Ehdr),
                                   .e_phentsize = sizeof(Elf64_Phdr),
                                   .e_phnum = 1,
                                   .e_shentsize = sizeof(Elf64_Shdr),
                                   .e_shnum = kSectionCount,
                                   .e_shstrndx = kStrings});
  append_bytes(
      headers,
      Elf64_Phdr{
          .p_type = PT_LOAD, .p_offset = kCodeOffset, .p_vaddr = kCodeAddress, .p_filesz = address - kCodeAddress});
  return image.replace(0, headers.size(), headers) + sections;
}

// A build id of the usual size.
inline std::string id_of(char filler) { return std::string(symbols::kRecordedBuildIdSize, filler); }

// No process has this id, so nothing is found through /proc.
constexpr int32_t kNoSuchProcess = 0x7ffffff0;

// The texts must outlive the record.
inline perfdata::MapRecord map_of(std::string_view path, std::string_view build_id = "") {
  return {.pid = kNoSuchProcess,
          .tid = kNoSuchProcess,
          .start = 0x10000,
          .length = 0x1000,
          .build_id = build_id,
          .path = path};
}

// As the kernel describes the file that is at `path` now, when it gives no build id.
inline perfdata::MapRecord map_by_inode(const std::string& path) {
  const symbols::FileStatus status = must(symbols::regular_file_status(path));
  perfdata::MapRecord map = map_of(path);
  map.device = status.device;
  map.inode = status.inode;
  map.inode_generation = status.generation;
  return map;
}

inline perfdata::Metadata recorded_here() {
  utsname host{};
  ::uname(&host);
  return {.hostname = host.nodename};
}

// "" where the offset has none.
inline std::string name_at(const symbols::Object& object, uint64_t offset = kCodeOffset) {
  const std::optional<uint64_t> address = object.address_of(offset);
  const symbols::Symbol* symbol = address ? object.symbols().find(*address) : nullptr;
  return symbol ? std::string(symbol->name) : "";
}

inline void append_to(const std::string& path, std::string_view bytes) {
  std::ofstream(path, std::ios::app | std::ios::binary) << bytes;
}

}  // namespace sonde::testing
