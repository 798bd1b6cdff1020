#include "sonde/symbols/program_file.h"

#include <elfutils/libdw.h>

#include "dwarf_image.h"
#include "dwarf_search.h"
#include "elf_tables.h"
#include "file_search.h"
#include "sonde/symbols/dwarf_sections.h"
#include "sonde/symbols/go_table.h"

namespace sonde::symbols {
namespace {

void add_defined_symbols(const ElfFile& file, std::vector<DefinedSymbol>& all) {
  for (const ElfFile::Section& section : file.sections()) {
    const ElfSymbols table(file, section);
    for (size_t index = 1; index < table.size(); ++index) {
      const Elf64_Sym symbol = table[index];
      const int type = ELF64_ST_TYPE(symbol.st_info);
      const bool is_function = type == STT_FUNC || type == STT_GNU_IFUNC;
      const bool is_placed = symbol.st_shndx != SHN_UNDEF && symbol.st_shndx != SHN_ABS;
      if (!is_placed || !table.has_name(symbol) || !(is_function || type == STT_OBJECT || type == STT_NOTYPE)) continue;
      all.push_back({{.address = symbol.st_value,
                      .size = symbol.st_size,
                      .name = table.name(symbol),
                      .indirect = type == STT_GNU_IFUNC},
                     is_function});
    }
  }
}

}  // namespace

struct ProgramFile::Sections {
  static Result<std::unique_ptr<Sections>> of(const ElfFile& file) {
    std::unique_ptr<Sections> self(new Sections{DwarfSections(file)});
    // A file that dwz made may have only strings, and libdw wants more than those.
    constexpr std::string_view kNoFrames("\0\0\0\0", sizeof(uint32_t));
    std::vector<DwarfImage::Section> found{{".debug_frame", kNoFrames}};
    for (const std::string_view name :
         {".debug_info", ".debug_types", ".debug_abbrev", ".debug_str", ".debug_str_offsets", ".debug_line",
          ".debug_line_str", ".debug_addr", ".debug_ranges", ".debug_rnglists", ".debug_loc", ".debug_loclists"})
      found.push_back({name, SONDE_TRY(self->bytes.read(name))});
    self->image = SONDE_TRY(DwarfImage::create(file, found));
    return self;
  }

  DwarfSections bytes;
  std::unique_ptr<DwarfImage> image;
};

ProgramFile::ProgramFile() = default;

ProgramFile::~ProgramFile() = default;

Result<std::unique_ptr<ProgramFile>> ProgramFile::open(const std::string& path, const std::string& root) {
  std::unique_ptr<ProgramFile> file(new ProgramFile);
  file->path_ = path;
  file->root_ = root;
  file->elf_ = SONDE_TRY(ElfFile::open(root + path));
  if (file->elf_->has_dwarf()) return file;
  file->mini_debug_ = mini_debug_info(*file->elf_);
  Result<std::unique_ptr<ElfFile>> debug = find_debug_file({.symfs = root}, path, *file->elf_);
  if (debug)
    file->debug_ = debug.take();
  else
    file->refusal_ = debug.take_error();
  return file;
}

std::vector<DefinedSymbol> ProgramFile::symbols() const {
  std::vector<DefinedSymbol> all;
  for (const ElfFile* file : {elf_.get(), debug_.get(), mini_debug_.get()})
    if (file) add_defined_symbols(*file, all);
  const std::unique_ptr<GoTable> go = elf_->section(".symtab").empty() ? GoTable::of(*elf_) : nullptr;
  for (size_t index = 0; go && index < go->size(); ++index) {
    const GoTable::Function function = go->at(index);
    all.push_back({{function.start, function.end - function.start, function.name}, /*is_function=*/true});
  }
  return all;
}

Result<Dwarf*> ProgramFile::dwarf() {
  if (sections_) return sections_->image->dwarf();
  const ElfFile& file = debug_file();
  if (!file.has_dwarf()) return static_cast<Dwarf*>(nullptr);
  // libdw 0.188 would follow references to such a file into the program's own entries.
  if (!file.section(".debug_sup").empty())
    return fail("{} refers to a supplementary file, which sonde cannot read", file.path())
        .with_hint("run dwz without --dwarf-5");
  std::unique_ptr<Sections> own = SONDE_TRY(Sections::of(file));
  if (ByteReader link(file.section(".gnu_debugaltlink")); !link.at_end()) {
    const DwarfSearch search{{.symfs = root_}, path_, file.path()};
    const std::string_view name = link.c_string();
    shared_ = SONDE_TRY(search.shared_file(name, link.rest()));
    shared_sections_ = SONDE_TRY(Sections::of(*shared_));
    dwarf_setalt(own->image->dwarf(), shared_sections_->image->dwarf());
  }
  sections_ = std::move(own);
  return sections_->image->dwarf();
}

std::optional<uint64_t> ProgramFile::offset_of(uint64_t address) const {
  const std::string_view byte = elf_->bytes_at(address, 1);
  if (byte.empty()) return std::nullopt;
  return byte.data() - elf_->image().data();
}

}  // namespace sonde::symbols
