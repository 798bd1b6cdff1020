// One ELF file: its identity, layout, sections and code. libelf reads its headers once, and from then on its bytes are
// read in place, by any thread and with no lock. Only libdw needs one.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sonde/base/file.h"
#include "sonde/base/file_watch.h"
#include "sonde/base/result.h"
#include "sonde/symbols/file_status.h"

struct Elf;
struct Dwarf;
struct Dwarf_CFI_s;

namespace sonde::symbols {

class DwarfImage;
class DwarfSections;

class ElfFile {
 public:
  struct Section {
    std::string_view name;
    std::string_view bytes;  // as stored, so perhaps compressed; empty where they were stripped
    uint32_t type = 0, link = 0;
    uint64_t flags = 0, address = 0, size = 0;
  };

  // libdw's views of the file, for one thread at a time: they, and what they give, may be used only while this lives.
  class Libdw {
   public:
    // These are made on first use. The first holds .debug_frame alone, and is null where that cannot be read.
    Dwarf* dwarf() const;
    Dwarf_CFI_s* eh_frame() const;

   private:
    friend ElfFile;
    explicit Libdw(const ElfFile& file) : file_(file), lock_(file.libdw_mutex_) {}

    const ElfFile& file_;
    std::lock_guard<std::mutex> lock_;
  };

  static Result<std::unique_ptr<ElfFile>> open(const std::string& path);
  // `fd` is `path`, open, and is not kept.
  static Result<std::unique_ptr<ElfFile>> from_descriptor(int fd, const std::string& path);
  static Result<std::unique_ptr<ElfFile>> from_memory(std::string image, std::string name);
  ElfFile(const ElfFile&) = delete;
  ~ElfFile();

  const std::string& path() const { return path_; }
  const FileStatus& status() const { return status_; }  // when it was opened; zeros for an image in memory
  const std::string& build_id() const { return build_id_; }
  uint16_t machine() const { return machine_; }  // EM_X86_64, EM_AARCH64...
  bool is_64_bit() const { return is_64_bit_; }
  bool swapped() const { return swapped_; }  // its byte order is not this machine's
  bool is_program() const;                   // and not a library
  uint64_t entry_point() const { return entry_point_; }
  std::string_view image() const { return image_; }
  // Whether what is read from it may be another file's bytes, as base/file_watch.h explains.
  bool has_changed() const;
  // Gives back the memory of a large mapped file, whose bytes are mapped in again when touched.
  void release_pages() const;

  // Mappings give file offsets, while symbols and DWARF use addresses. Only the program headers relate the two.
  std::optional<uint64_t> address_of_offset(uint64_t offset) const;
  // Up to `size` bytes of the loaded image; fewer at the end of a segment, none outside one.
  std::string_view bytes_at(uint64_t address, uint64_t size) const;

  // By index, so the first is ELF's null section. Where the headers are gone, these are the sections that the
  // program headers lead to.
  const std::vector<Section>& sections() const { return sections_; }
  bool has_section_headers() const { return has_section_headers_; }
  // Its section headers, which come last, would lie past its end.
  bool is_cut_short() const { return is_cut_short_; }
  // Null where it is absent, or its bytes were stripped.
  const Section* find_section(std::string_view name) const;
  // A section's bytes. Empty where it is absent.
  std::string_view section(std::string_view name) const;
  bool has_dwarf() const { return !section(".debug_info").empty() || !section(".zdebug_info").empty(); }

  Libdw lock_libdw() const { return Libdw(*this); }

 private:
  struct Segment {
    uint64_t offset, address, size;
  };

  ElfFile();
  Status read_headers();
  void read_section_headers();
  void infer_sections();
  std::unique_ptr<DwarfImage> open_debug_frame() const;

  std::string path_, build_id_, owned_image_;
  std::string_view image_;
  FileStatus status_;
  uint16_t type_ = 0, machine_ = 0;
  bool is_64_bit_ = false, swapped_ = false, has_section_headers_ = false, is_cut_short_ = false;
  uint64_t entry_point_ = 0;
  std::vector<Segment> segments_;
  std::vector<Section> sections_;
  std::unique_ptr<FileWatch> watch_;  // null for an image in memory

  mutable std::mutex libdw_mutex_;  // guards the rest
  Elf* elf_ = nullptr;
  mutable std::unique_ptr<DwarfSections> dwarf_sections_;
  mutable std::unique_ptr<DwarfImage> debug_frame_;
  mutable std::optional<Dwarf_CFI_s*> eh_frame_;
};

// The most that a recording keeps of a build id.
constexpr size_t kRecordedBuildIdSize = 20;

// The GNU build id among ELF notes in this machine's byte order, or "".
std::string build_id_in_notes(std::string_view notes);
// Compares what a recording keeps of two ids. Old recordings pad short ones with zeros.
bool same_build_id(std::string_view a, std::string_view b);

}  // namespace sonde::symbols
