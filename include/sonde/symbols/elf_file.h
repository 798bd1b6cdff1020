// One ELF file, open through libelf: its identity, layout, sections and code.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sonde/base/file.h"
#include "sonde/base/result.h"

struct Elf;
struct Dwarf;

namespace sonde::symbols {

class ElfFile {
 public:
  static Result<std::unique_ptr<ElfFile>> open(const std::string& path);
  static Result<std::unique_ptr<ElfFile>> from_memory(std::string image, std::string name);
  ElfFile(const ElfFile&) = delete;
  ~ElfFile();

  const std::string& path() const { return path_; }
  const std::string& build_id() const { return build_id_; }
  uint16_t machine() const { return machine_; }  // EM_X86_64, EM_AARCH64...
  std::string_view image() const;

  // Mappings give file offsets, while symbols and DWARF use addresses. Only the program headers relate the two.
  std::optional<uint64_t> address_of_offset(uint64_t offset) const;
  // Up to `size` bytes of the loaded image; fewer at the end of a segment, none outside one.
  std::string_view bytes_at(uint64_t address, uint64_t size) const;

  // As stored, so perhaps compressed. Empty where absent, or where the contents were stripped.
  std::string_view section(std::string_view name) const;
  bool has_dwarf() const { return !section(".debug_info").empty() || !section(".zdebug_info").empty(); }

  Elf* handle() const { return elf_; }
  // libdw's view, made on first use, which decompresses the debug sections. Null where there are none.
  Dwarf* dwarf();

 private:
  struct Segment {
    uint64_t offset, address, size;
  };

  ElfFile() = default;
  Status read_headers();

  std::string path_, build_id_, owned_image_;
  Elf* elf_ = nullptr;
  Dwarf* own_dwarf_ = nullptr;
  bool dwarf_tried_ = false;
  uint16_t machine_ = 0;
  std::vector<Segment> segments_;
};

// The GNU build id among ELF notes in this machine's byte order, or "".
std::string build_id_in_notes(std::string_view notes);
// Recordings keep 20 bytes of an id, and old ones pad shorter ids with zeros.
bool same_build_id(std::string_view a, std::string_view b);

}  // namespace sonde::symbols
