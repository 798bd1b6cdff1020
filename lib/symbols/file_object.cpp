#include "file_object.h"

#include <sys/stat.h>
#include <sys/utsname.h>

#include "file_search.h"
#include "sonde/base/text.h"

namespace sonde::symbols {
namespace {

constexpr const char* kBringItHere =
    "on the recording machine, 'sonde archive' bundles it with the recording; or give --symfs a folder that has it";

}  // namespace

bool recorded_on_a_machine_like_this(const SearchContext& context) {
  utsname host{};
  const perfdata::Metadata& metadata = context.metadata;
  return context.options.this_machine && ::uname(&host) == 0 &&
         (metadata.arch.empty() || metadata.arch == host.machine) &&
         (metadata.os_release.empty() || metadata.os_release == host.release);
}

FileObject::FileObject(const SearchContext& context, const perfdata::MapRecord& map, const std::string& path,
                       std::string build_id)
    : Object(path == "[vdso]" ? ObjectKind::kVdso : ObjectKind::kFile, path, std::string(base_name(path)),
             std::move(build_id)),
      context_(context),
      pid_(map.pid),
      inode_(map.inode),
      start_(map.start),
      end_(map.start + map.length),
      start_offset_(map.file_offset) {}

const perfdata::EmbeddedObject* FileObject::embedded() const {
  const auto found = context_.metadata.embedded_objects.find(path());
  return found == context_.metadata.embedded_objects.end() || found->second.symbols.empty() ? nullptr : &found->second;
}

std::optional<uint64_t> FileObject::address_of(uint64_t offset) {
  if (const auto* stored = embedded()) {
    if (stored->type != perfdata::EmbeddedObject::kElf) return offset;
    // Older files give no offset: there, the mapping begins at the lowest address.
    return offset - stored->offset_of_lowest_address.value_or(start_offset_) + stored->lowest_address;
  }
  if (ElfFile* binary = elf()) return binary->address_of_offset(offset);
  return std::nullopt;
}

Result<std::unique_ptr<ElfFile>> FileObject::find_vdso() {
  if (!context_.options.this_machine) {
    if (auto bundled = ElfFile::open(context_.options.symfs + "/[vdso]")) return bundled;
  }
  auto own = ElfFile::from_memory(std::string(own_vdso()), path());
  // A 32-bit process has another vdso than ours.
  if (own && start_ > UINT32_MAX &&
      (build_id().empty() ? recorded_on_a_machine_like_this(context_) : same_build_id((*own)->build_id(), build_id())))
    return own;
  return fail("it belongs to another kernel than the one running here").with_hint(kBringItHere);
}

Result<std::unique_ptr<ElfFile>> FileObject::open_recorded_path() {
  const SearchOptions& options = context_.options;
  const std::string local = options.symfs + path();
  auto file = ElfFile::open(local);
  if (!file && !options.symfs.empty())
    if (auto flat = ElfFile::open(options.symfs + '/' + name())) file = std::move(flat);
  if (!file) return file.take_error().with_hint(kBringItHere);
  if (!build_id().empty()) {
    if (same_build_id((*file)->build_id(), build_id())) return file;
    return fail("{} is not the file that was recorded: its build id is not {}", local, to_hex(build_id()))
        .with_hint("record again, or give --symfs a folder that has the recorded build");
  }
  // With no build id to compare, a file that is newer than the recording cannot be the one that ran.
  struct stat info {};
  if (inode_ && options.recorded_before && options.symfs.empty() && ::stat(local.c_str(), &info) == 0 &&
      info.st_mtim.tv_sec * static_cast<int64_t>(kNanosPerSecond) + info.st_mtim.tv_nsec > options.recorded_before)
    return fail("{} has changed since the recording, which has no build id for it", local)
        .with_hint("record again; or, if it is the same build, say so with --symfs /");
  return file;
}

Result<std::unique_ptr<ElfFile>> FileObject::find_binary() {
  const SearchOptions& options = context_.options;
  const bool vdso = kind() == ObjectKind::kVdso;
  if (!vdso && !path().starts_with('/') && path() != options.elf) return fail("no file is behind this mapping");
  auto recorded = vdso ? find_vdso() : open_recorded_path();
  if (recorded || build_id().empty()) return recorded;
  if (auto cached = open_with_build_id(cached_path(options, build_id(), vdso ? "vdso" : "elf"), build_id()))
    return cached;
  if (options.this_machine && !vdso)
    for (const std::string& candidate : paths_through_process(pid_, path(), start_, end_))
      if (auto live = open_with_build_id(candidate, build_id())) return live;
  if (auto downloaded = download(false, build_id())) return downloaded;
  return recorded;
}

std::unique_ptr<ElfFile> FileObject::download(bool debug_info, std::string_view id) {
  if (!context_.options.debuginfod || id.empty()) return nullptr;
  const auto path = fetch_from_debuginfod(debug_info ? Artifact::kDebugInfo : Artifact::kExecutable, id, name());
  if (path) return open_with_build_id(*path, id);
  download_failure_ = "; debuginfod: " + path.error().message;
  return nullptr;
}

ElfFile* FileObject::elf() {
  if (!binary_) {
    auto found = find_binary();
    if (!found) problem_ = {found.error().message + download_failure_, found.error().hint};
    binary_ = found.value_or(nullptr);
  }
  return binary_->get();
}

ElfFile* FileObject::separate_debug_file() {
  if (!debug_) {
    const ElfFile* binary = elf();
    debug_ = binary ? find_debug_file(context_.options, path(), binary->build_id(), binary) : nullptr;
    if (binary && !*debug_) debug_ = download(true, binary->build_id());
  }
  return debug_->get();
}

ElfFile* FileObject::debug_file() {
  ElfFile* binary = elf();
  return binary && binary->has_dwarf() ? binary : separate_debug_file();
}

void FileObject::load_symbols(SymbolTable& table) {
  if (const auto* stored = embedded()) {
    for (const auto& symbol : stored->symbols) table.add({symbol.address, symbol.size, symbol.name});
    problem_ = {"the symbols stored in the recording do not cover these addresses", ""};
    return;
  }
  ElfFile* binary = elf();
  if (!binary) return;
  problem_ = {"these addresses lie outside its functions", "stacks that follow frame pointers can hold such noise"};
  if (!add_elf_symbols(*binary, false, table) &&
      !(separate_debug_file() && add_elf_symbols(*separate_debug_file(), false, table))) {
    add_elf_symbols(*binary, true, table);
    if ((mini_debug_ = mini_debug_info(*binary))) add_elf_symbols(*mini_debug_, false, table);
    problem_ = {"it is stripped, and no debug file was found" + download_failure_,
                "install its debug package, build it without stripping, or try --debuginfod"};
  }
  table.finish();
  add_plt_symbols(*binary, table);
}

std::vector<SourceFile> FileObject::source_files() {
  std::vector<SourceFile> files;
  ElfFile* binary = elf();
  if (!binary) return files;
  files.push_back({kind() == ObjectKind::kVdso ? "vdso" : "elf", path(), build_id(), binary->image()});
  if (ElfFile* debug = binary->has_dwarf() ? nullptr : separate_debug_file())
    files.push_back({"debug", fmt::format("{}/{}", directory_name(path()), base_name(debug->path())),
                     binary->build_id(), debug->image()});
  return files;
}

}  // namespace sonde::symbols
