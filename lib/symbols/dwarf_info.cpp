#include "dwarf_info.h"

#include <mutex>
#include <optional>

#include "dwarf_index.h"
#include "sonde/base/bytes.h"

namespace sonde::symbols {
namespace {

constexpr std::string_view kAllIsLost = "no source lines or inlined calls";
constexpr const char* kReplaceDamagedFile = "build, install or copy that file again";

// Those for variables' locations are among the largest, and are of no use here.
Result<std::vector<DwarfImage::Section>> sections_for_code(DwarfSections& sections) {
  if (sections.file().is_cut_short()) return fail("{} is cut short", sections.file().path());
  std::vector<DwarfImage::Section> found;
  for (const std::string_view name : {".debug_info", ".debug_abbrev", ".debug_str", ".debug_str_offsets", ".debug_line",
                                      ".debug_line_str", ".debug_addr", ".debug_ranges", ".debug_rnglists"})
    found.push_back({name, SONDE_TRY(sections.read(name))});
  return found;
}

// What dwz has moved out of several programs' DWARF.
struct SharedDwarf {
  std::unique_ptr<ElfFile> file;
  DwarfSections sections{*file};
  std::unique_ptr<DwarfImage> image;
};

// The link holds a file name and a build id.
Result<std::unique_ptr<SharedDwarf>> open_shared_dwarf(std::string_view link, const DwarfSearch& search) {
  ByteReader reader(link);
  const std::string_view name = reader.c_string();
  std::unique_ptr<ElfFile> file = SONDE_TRY(search.shared_file(name, reader.rest()));
  std::unique_ptr<SharedDwarf> shared(new SharedDwarf{std::move(file)});
  std::vector<DwarfImage::Section> sections = SONDE_TRY(sections_for_code(shared->sections));
  // The programs may have had only strings in common, and libdw wants more than those.
  constexpr std::string_view kNoFrames("\0\0\0\0", sizeof(uint32_t));
  sections.push_back({".debug_frame", kNoFrames});
  shared->image = SONDE_TRY(DwarfImage::create(*shared->file, sections));
  return shared;
}

class DwarfInfo final : public DebugInfo {
 public:
  DwarfInfo(const ElfFile& file, DwarfSearch search) : search_(std::move(search)), sections_(file) {
    if (Status opened = open(); !opened)
      add_problem(kAllIsLost, opened.take_error(), kReplaceDamagedFile, problems_at_start_);
  }

  SourceLocation location(uint64_t address) const override {
    const std::lock_guard lock(mutex_);
    return index_ ? index_->location(address) : SourceLocation{};
  }

  std::vector<InlinedCall> inlined_calls(uint64_t address) const override {
    const std::lock_guard lock(mutex_);
    if (!index_ || !can_name_calls_) return {};
    return index_->inlined_calls(address);
  }

  std::vector<Error> problems() const override {
    const std::lock_guard lock(mutex_);
    std::vector<Error> problems = problems_at_start_;
    if (!index_) return problems;
    if (const DwarfIndex::Trouble& damage = index_->damage(); damage.first)
      add_problem("some source lines or inlined calls are missing", *damage.first, kReplaceDamagedFile, problems);
    if (const DwarfIndex::Trouble& missing = index_->missing_split_units(); missing.first)
      add_problem(fmt::format("no inlined calls for {} of its source files", missing.count), *missing.first,
                  "put this build's .dwo files or its .dwp beside the program, or in a folder given to --symfs",
                  problems);
    return problems;
  }

  std::vector<SourceFile> source_files() const override {
    const std::lock_guard lock(mutex_);
    std::vector<SourceFile> files = index_ ? index_->source_files() : std::vector<SourceFile>{};
    if (shared_) files.push_back({"debug", shared_->file->path(), shared_->file->build_id(), shared_->file->image()});
    return files;
  }

  bool has_changed() const override {
    const std::lock_guard lock(mutex_);
    return (shared_ && shared_->file->has_changed()) || (index_ && index_->has_changed());
  }

 private:
  static void add_problem(std::string_view loss, Error cause, const char* hint, std::vector<Error>& problems) {
    problems.push_back(std::move(cause).within(loss).with_hint(hint));
  }

  Status open() {
    image_ = SONDE_TRY(DwarfImage::create(sections_.file(), SONDE_TRY(sections_for_code(sections_))));
    link_shared_dwarf();
    index_.emplace(image_->dwarf(), sections_, search_);
    return {};
  }

  void link_shared_dwarf() {
    const ElfFile& file = sections_.file();
    // libdw 0.188 follows references to such a file into the program's own entries, which would give wrong names.
    if (!file.section(".debug_sup").empty()) {
      can_name_calls_ = false;
      add_problem("no inlined calls", fail("{} refers to a supplementary file, which sonde cannot read", file.path()),
                  "run dwz without --dwarf-5", problems_at_start_);
    }
    const std::string_view link = file.section(".gnu_debugaltlink");
    if (link.empty()) return;
    Result<std::unique_ptr<SharedDwarf>> shared = open_shared_dwarf(link, search_);
    if (!shared) {
      add_problem("some inlined calls have no names", shared.take_error(),
                  "install the whole of its debug package, or give --symfs a folder that has that file",
                  problems_at_start_);
      return;
    }
    shared_ = shared.take();
    dwarf_setalt(image_->dwarf(), shared_->image->dwarf());
  }

  const DwarfSearch search_;
  std::vector<Error> problems_at_start_;
  bool can_name_calls_ = true;

  mutable std::mutex mutex_;  // guards the rest
  DwarfSections sections_;
  std::unique_ptr<SharedDwarf> shared_;
  std::unique_ptr<DwarfImage> image_;
  mutable std::optional<DwarfIndex> index_;
};

class UnreadableDwarf final : public DebugInfo {
 public:
  explicit UnreadableDwarf(Error cause) : problem_(std::move(cause).within(kAllIsLost)) {}

  SourceLocation location(uint64_t /*address*/) const override { return {}; }
  std::vector<Error> problems() const override { return {problem_}; }

 private:
  Error problem_;
};

}  // namespace

std::unique_ptr<DebugInfo> unreadable_dwarf(Error cause) { return std::make_unique<UnreadableDwarf>(std::move(cause)); }

std::unique_ptr<DebugInfo> read_dwarf(const ElfFile& file, DwarfSearch search) {
  if (!file.has_dwarf() && !file.is_cut_short()) return nullptr;
  return std::make_unique<DwarfInfo>(file, std::move(search));
}

}  // namespace sonde::symbols
