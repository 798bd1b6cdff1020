#include "split_units.h"

#include <algorithm>

#include "dwarf_entries.h"
#include "sonde/symbols/dwarf_package.h"

namespace sonde::symbols {
namespace {

std::string_view split_file_name(Dwarf_Die& unit) { return text_attribute(unit, {DW_AT_dwo_name, DW_AT_GNU_dwo_name}); }

std::string_view bytes_from(std::string_view section, uint64_t offset) {
  return section.substr(std::min<uint64_t>(offset, section.size()));
}

std::optional<Dwarf_Die> unit_with_id(Dwarf* dwarf, uint64_t wanted) {
  Dwarf_CU* unit = nullptr;
  Dwarf_Die die;
  uint8_t type = 0;
  while (dwarf_get_units(dwarf, unit, &unit, nullptr, &type, &die, nullptr) == 0) {
    uint64_t id = 0;
    const bool is_known = dwarf_cu_info(unit, nullptr, nullptr, nullptr, nullptr, &id, nullptr, nullptr) == 0;
    // rustc names the .dwo file in the split unit too, for which libdw takes one without children for a skeleton.
    if (is_known && id == wanted && (type == DW_UT_split_compile || type == DW_UT_skeleton)) return die;
  }
  return std::nullopt;
}

}  // namespace

// libdw's type of unit will not do: before DWARF 5, it takes a skeleton that has children for a split unit.
std::optional<uint64_t> split_unit_id(Dwarf_Die& unit) {
  if (!dwarf_hasattr(&unit, DW_AT_dwo_name) && !dwarf_hasattr(&unit, DW_AT_GNU_dwo_name)) return std::nullopt;
  uint64_t id = 0;
  if (dwarf_cu_info(unit.cu, nullptr, nullptr, nullptr, nullptr, &id, nullptr, nullptr) != 0) return std::nullopt;
  return id;
}

struct SplitUnits::UnitSections {
  static Result<UnitSections> of_file(DwarfSections& sections) {
    UnitSections all;
    all.info = SONDE_TRY(sections.read(".debug_info.dwo"));
    all.abbreviations = SONDE_TRY(sections.read(".debug_abbrev.dwo"));
    all.strings = SONDE_TRY(sections.read(".debug_str.dwo"));
    all.string_offsets = SONDE_TRY(sections.read(".debug_str_offsets.dwo"));
    all.range_lists = SONDE_TRY(sections.read(".debug_rnglists.dwo"));
    return all;
  }

  // The units of a package share their strings.
  void narrow_to(const PackageIndex::Parts& parts) {
    const auto narrow = [](std::string_view& section, PackageIndex::Part part) {
      section = bytes_from(section, part.offset).substr(0, part.size);
    };
    narrow(info, parts.info);
    narrow(abbreviations, parts.abbreviations);
    narrow(string_offsets, parts.string_offsets);
    narrow(range_lists, parts.range_lists);
  }

  std::string_view info, abbreviations, strings, string_offsets, range_lists;
};

Result<SplitUnits::File*> SplitUnits::file_at(const std::string& path) {
  if (!files_.contains(path)) {
    std::unique_ptr<ElfFile> elf = SONDE_TRY(ElfFile::open(path));
    if (elf->is_cut_short()) return fail("{} is cut short", path);
    files_[path] = std::unique_ptr<File>(new File{std::move(elf)});
  }
  return files_.at(path).get();
}

// With no skeleton in its image, a unit counts addresses and ranges from the start of their sections.
Result<std::unique_ptr<DwarfImage>> SplitUnits::join(const ElfFile& file, const UnitSections& own,
                                                     Dwarf_Die& skeleton) {
  const std::string_view addresses = SONDE_TRY(program_.read(".debug_addr"));
  const std::string_view ranges = SONDE_TRY(program_.read(".debug_ranges"));
  std::string_view range_lists = own.range_lists;
  // Before version 11, GCC left them in the program. The base points just past their header.
  constexpr uint64_t kRangeListsHeaderSize = 12;
  if (const uint64_t base = number_attribute(skeleton, {DW_AT_rnglists_base}); base && range_lists.empty())
    range_lists = bytes_from(SONDE_TRY(program_.read(".debug_rnglists")), base - kRangeListsHeaderSize);
  return DwarfImage::create(
      file,
      {{".debug_info.dwo", own.info},
       {".debug_abbrev.dwo", own.abbreviations},
       {".debug_str.dwo", own.strings},
       {".debug_str_offsets.dwo", own.string_offsets},
       {".debug_rnglists.dwo", range_lists},
       {".debug_addr.dwo", bytes_from(addresses, number_attribute(skeleton, {DW_AT_addr_base, DW_AT_GNU_addr_base}))},
       {".debug_ranges.dwo", bytes_from(ranges, number_attribute(skeleton, {DW_AT_GNU_ranges_base}))}});
}

Result<SplitUnits::Unit> SplitUnits::open_in(const std::string& path, Dwarf_Die& skeleton, uint64_t id) {
  File& file = *SONDE_TRY(file_at(path));
  UnitSections own = SONDE_TRY(UnitSections::of_file(file.sections));
  const std::string_view index_bytes = SONDE_TRY(file.sections.read(".debug_cu_index"));
  const bool is_package = !index_bytes.empty();
  if (is_package) {
    Result<PackageIndex> index = PackageIndex::parse(index_bytes, file.elf->swapped());
    if (!index) return index.take_error().within(path);
    const std::optional<PackageIndex::Parts> parts = index->find(id);
    if (!parts) return fail("{} does not hold this build's {}", path, split_file_name(skeleton));
    own.narrow_to(*parts);
  }
  if (own.info.empty()) return fail("{} holds no split DWARF", path);
  std::unique_ptr<DwarfImage> image = SONDE_TRY(join(*file.elf, own, skeleton));
  const std::optional<Dwarf_Die> die = unit_with_id(image->dwarf(), id);
  if (!die) return fail("{} is damaged, or is of another build", path);
  images_.push_back(std::move(image));
  const std::string key = split_dwarf_key(is_package ? package_id_ : id);
  used_[key] = {is_package ? "dwp" : "dwo", path, key, file.elf->image()};
  return Unit{*die, file.elf.get()};
}

// What is wrong with the first file that is there is the thing to say.
Result<SplitUnits::Unit> SplitUnits::open(Dwarf_Die& skeleton, uint64_t id) {
  std::optional<Error> failure;
  const auto open_in_any = [&](const std::vector<std::string>& paths) -> std::optional<Unit> {
    for (const std::string& path : paths) {
      Result<Unit> unit = open_in(path, skeleton, id);
      if (unit) return *unit;
      if (!failure) failure = unit.take_error();
    }
    return std::nullopt;
  };
  if (!packages_) packages_ = search_.packages(package_id_);
  const std::string_view name = split_file_name(skeleton);
  std::optional<Unit> unit = open_in_any(*packages_);
  if (!unit) unit = open_in_any(search_.unit_files(id, name, text_attribute(skeleton, {DW_AT_comp_dir})));
  if (unit) return *unit;
  return failure.value_or(fail("cannot find {} or {}.dwp", name, base_name(search_.program)));
}

bool SplitUnits::has_changed() const {
  for (const auto& [path, file] : files_)
    if (file && file->elf->has_changed()) return true;
  return false;
}

std::vector<SourceFile> SplitUnits::source_files() const {
  std::vector<SourceFile> files;
  files.reserve(used_.size());
  for (const auto& [key, file] : used_) files.push_back(file);
  return files;
}

}  // namespace sonde::symbols
