#include "sonde/symbols/dwarf_sections.h"

#include <elf.h>

#include <bit>

#include "sonde/base/bytes.h"
#include "sonde/base/compression.h"

namespace sonde::symbols {
namespace {

// GNU's older way to compress renames ".debug_info" to ".zdebug_info".
constexpr std::string_view kPlainDebugPrefix = ".debug_", kPackedDebugPrefix = ".zdebug_";

// In a .dwo file, GCC puts each type unit in a .debug_info.dwo of its own, before that of the compilation unit.
const ElfFile::Section* last_debug_section(const ElfFile& file, std::string_view name) {
  const std::string packed_name = fmt::format("{}{}", kPackedDebugPrefix, name.substr(kPlainDebugPrefix.size()));
  const ElfFile::Section* found = nullptr;
  for (const ElfFile::Section& section : file.sections())
    if ((section.name == name || section.name == packed_name) && section.type != SHT_NOBITS &&
        !(section.flags & SHF_GROUP))
      found = &section;
  return found;
}

Result<std::string> expand_section(const ElfFile& file, Codec codec, const ByteReader& after_header, uint64_t size) {
  if (!after_header.ok()) return fail("its compression header is cut short");
  const std::string_view packed = after_header.rest();
  SONDE_TRY(check_expansion(packed.size(), size, packed.data() - file.image().data()));
  std::string plain = SONDE_TRY(decompress(codec, packed, size));
  if (plain.size() != size) return fail("it expands to {} bytes, and should to {}", plain.size(), size);
  return plain;
}

Result<std::string> expand_gnu_section(const ElfFile& file, std::string_view bytes) {
  constexpr std::string_view kMagic = "ZLIB";
  ByteReader header(bytes, /*swapped=*/std::endian::native != std::endian::big);
  if (header.bytes(kMagic.size()) != kMagic) return fail("it has no compression header");
  const uint64_t size = header.u64();
  return expand_section(file, Codec::kZlib, header, size);
}

Result<std::string> expand_elf_section(const ElfFile& file, std::string_view bytes) {
  constexpr uint32_t kElfCompressZstd = 2;  // which glibc 2.36 has no name for
  ByteReader header(bytes, file.swapped());
  const uint32_t method = header.u32();
  if (file.is_64_bit()) header.skip(sizeof(Elf64_Chdr::ch_reserved));
  const uint64_t size = file.is_64_bit() ? header.u64() : header.u32();
  header.skip(file.is_64_bit() ? sizeof(Elf64_Chdr::ch_addralign) : sizeof(Elf32_Chdr::ch_addralign));
  if (method != ELFCOMPRESS_ZLIB && method != kElfCompressZstd)
    return fail("it is compressed by method {}, which is neither zlib nor zstd", method);
  return expand_section(file, method == ELFCOMPRESS_ZLIB ? Codec::kZlib : Codec::kZstd, header, size);
}

}  // namespace

Result<std::string_view> DwarfSections::read(std::string_view name) {
  const ElfFile::Section* section = last_debug_section(file_, name);
  if (!section) return std::string_view();
  const auto unreadable = [&](std::string_view why) {
    return fail("cannot read section {} of {}: {}", section->name, file_.path(), why);
  };
  if (section->bytes.size() < section->size) return unreadable("it is cut short");
  const bool is_gnu = section->name.starts_with(kPackedDebugPrefix);
  if (!is_gnu && !(section->flags & SHF_COMPRESSED)) return section->bytes;

  if (!decompressed_.contains(section))
    decompressed_.emplace(section, (is_gnu ? expand_gnu_section : expand_elf_section)(file_, section->bytes));
  const Result<std::string>& plain = decompressed_.at(section);
  if (!plain) return unreadable(plain.error().message);
  return std::string_view(*plain);
}

}  // namespace sonde::symbols
