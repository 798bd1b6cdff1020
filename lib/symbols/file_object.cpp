#include "file_object.h"

#include "dwarf_info.h"
#include "sonde/base/text.h"
#include "sonde/symbols/go_table.h"
#include "sonde/symbols/symbol_index.h"

namespace sonde::symbols {
namespace {

constexpr const char* kBringItHere =
    "on the recording machine, 'sonde archive' bundles it with the recording; or give --symfs a folder that has it";

// What to add to a message about a missing file.
std::string debuginfod_remark(const Error& failure) {
  return failure.message.empty() ? "" : "; debuginfod: " + failure.message;
}

}  // namespace

FileObject::FileObject(SearchContext context, const perfdata::MapRecord& map, const std::string& path,
                       const RecordedFile& file)
    : Object(path == "[vdso]" ? ObjectKind::kVdso : ObjectKind::kFile, path, std::string(base_name(path)),
             file.build_id),
      context_(std::move(context)),
      identity_(file.identity),
      has_inode_(map.inode != 0),
      first_offset_(map.file_offset),
      first_place_{map.pid, map.start, map.start + map.length},
      latest_place_(first_place_) {}

void FileObject::note_mapping(const perfdata::MapRecord& map) {
  const std::lock_guard lock(latest_mutex_);
  latest_place_ = {map.pid, map.start, map.start + map.length};
}

const perfdata::EmbeddedObject* FileObject::embedded() const {
  return context_.embedded && !context_.embedded->symbols.empty() ? &*context_.embedded : nullptr;
}

std::optional<uint64_t> FileObject::address_of(uint64_t offset) const {
  if (const auto* stored = embedded()) {
    if (stored->type != perfdata::EmbeddedObject::kElf) return offset;
    // Older files give no offset: there, the mapping begins at the lowest address.
    return offset - stored->offset_of_lowest_address.value_or(first_offset_) + stored->lowest_address;
  }
  if (const ElfFile* file = binary().file.get()) return file->address_of_offset(offset);
  return std::nullopt;
}

FileObject::Opened FileObject::find_vdso() const {
  if (!options().this_machine) {
    if (auto bundled = ElfFile::open(options().symfs + "/[vdso]")) return bundled;
  }
  auto own = ElfFile::from_memory(std::string(own_vdso()), path());
  // A 32-bit process has another vdso than ours.
  if (own && first_place_.start > UINT32_MAX &&
      (build_id().empty() ? context_.like_this_machine : same_build_id((*own)->build_id(), build_id())))
    return own;
  return fail("it belongs to another kernel than the one running here").with_hint(kBringItHere);
}

bool FileObject::is_recorded_file(const ElfFile& file) const {
  if (!build_id().empty()) return same_build_id(file.build_id(), build_id());
  return identity_.inode != 0 && identity_.matches(file.status());
}

Status FileObject::check_recorded_path(const ElfFile& file) const {
  const std::string local = options().symfs + path();
  if (is_recorded_file(file)) return {};
  if (!build_id().empty())
    return fail("{} is not the file that was recorded: its build id is not {}", local, to_hex(build_id()))
        .with_hint("record again, or give --symfs a folder that has the recorded build");
  if (!options().symfs.empty()) return {};  // the user vouches for it
  // With only the path to go by, a file that is newer than the recording cannot be the one that ran.
  const bool is_newer =
      has_inode_ && options().recorded_before && file.status().modified_at > options().recorded_before;
  if (identity_.inode == 0 && !is_newer) return {};
  return fail("{} has changed since the recording, which has no build id for it", local)
      .with_hint("record again; or, if it is the same build, say so with --symfs /");
}

FileObject::Opened FileObject::open_recorded_path() const {
  // What a bundle has at the path is another build: these it keeps in its cache.
  if (!options().this_machine && identity_.changed_at)
    return fail("the bundle does not have this build of {}", path()).with_hint("record again");
  auto file = ElfFile::open(options().symfs + path());
  if (!file && !options().symfs.empty()) {
    if (auto flat = ElfFile::open(options().symfs + '/' + name())) file = std::move(flat);
  }
  if (!file) return file.take_error().with_hint(kBringItHere);
  SONDE_TRY(check_recorded_path(**file));
  return file;
}

std::unique_ptr<ElfFile> FileObject::find_through_processes() const {
  std::unique_lock lock(latest_mutex_);
  const Place latest = latest_place_;
  lock.unlock();
  for (const Place& place : {first_place_, latest})
    for (const std::string& candidate : paths_through_process(place.pid, path(), place.start, place.end))
      if (auto file = ElfFile::open(candidate); file && is_recorded_file(**file)) return file.take();
  return nullptr;
}

// The error has no message where there was nothing to ask for.
FileObject::Opened FileObject::download(Artifact artifact, std::string_view id) const {
  if (!options().debuginfod || id.empty()) return Error{};
  if (auto file = open_with_build_id(SONDE_TRY(fetch_from_debuginfod(artifact, id, name())), id)) return file;
  return fail("the server sent another file");
}

// Where every place fails, what is wrong at the recorded path is the thing to say.
FileObject::Opened FileObject::find_binary() const {
  const bool vdso = kind() == ObjectKind::kVdso;
  if (!vdso && !path().starts_with('/') && path() != options().elf) return fail("no file is behind this mapping");
  Opened recorded = vdso ? find_vdso() : open_recorded_path();
  if (recorded || (build_id().empty() && identity_.inode == 0)) return recorded;
  if (auto cached = open_with_build_id(cached_path(options(), build_id(), vdso ? "vdso" : "elf"), build_id()))
    return cached;
  if (identity_.changed_at) {
    if (auto cached = ElfFile::open(cached_path(options(), identity_.cache_key(), "elf"))) return cached;
  }
  if (options().this_machine && !vdso) {
    if (auto live = find_through_processes()) return live;
  }
  Opened downloaded = download(Artifact::kExecutable, build_id());
  if (downloaded) return downloaded;
  Error failure = recorded.take_error();
  failure.message += debuginfod_remark(downloaded.error());
  return failure;
}

void FileObject::release_pages() const {
  if (!was_used_.exchange(false, std::memory_order_relaxed)) return;
  for (const Search* search : {binary_.if_made(), debug_.if_made()})
    if (search && search->file) search->file->release_pages();
}

const FileObject::Search& FileObject::binary() const {
  // Many threads come here for each address, and must not fight over the line.
  if (!was_used_.load(std::memory_order_relaxed)) was_used_.store(true, std::memory_order_relaxed);
  return binary_.get([this] {
    Opened found = find_binary();
    return found ? Search{found.take()} : Search{nullptr, found.take_error()};
  });
}

// The failure is that of the download.
const FileObject::Search& FileObject::separate_debug_file() const {
  return debug_.get([this] {
    const ElfFile* file = elf();
    if (!file) return Search{};
    Opened local = find_debug_file(options(), path(), *file);
    if (local && *local) return Search{local.take()};
    Opened downloaded = download(Artifact::kDebugInfo, file->build_id());
    if (downloaded) return Search{downloaded.take()};
    return Search{nullptr, downloaded.take_error(), local ? std::nullopt : std::optional(local.take_error())};
  });
}

const ElfFile* FileObject::debug_file() const {
  const ElfFile* file = elf();
  return file && file->has_dwarf() ? file : separate_debug_file().file.get();
}

std::unique_ptr<DebugInfo> FileObject::load_debug_info() const {
  if (debug_file()) return Object::load_debug_info();
  const std::optional<Error>& refusal = separate_debug_file().refusal;
  return refusal ? unreadable_dwarf(*refusal) : nullptr;
}

bool FileObject::has_changed() const {
  const auto is_changed = [](const Search* search) { return search && search->file && search->file->has_changed(); };
  const DebugInfo* lines = debug_info_in_use();
  return is_changed(binary_.if_made()) || is_changed(debug_.if_made()) || (lines && lines->has_changed());
}

Error FileObject::load_symbols(SymbolIndex& index) const {
  if (const auto* stored = embedded()) {
    for (const auto& symbol : stored->symbols) index.add({symbol.address, symbol.size, symbol.name});
    return fail("the symbols stored in the recording do not cover these addresses");
  }
  const ElfFile* file = elf();
  if (!file) return binary().failure;
  Error problem{"these addresses lie outside its functions", "stacks that follow frame pointers can hold such noise"};
  if (!add_elf_symbols(*file, /*dynamic=*/false, index)) {
    const Search& debug = separate_debug_file();
    if (!debug.file || !add_elf_symbols(*debug.file, /*dynamic=*/false, index)) {
      add_elf_symbols(*file, /*dynamic=*/true, index);
      if (go_table()) add_go_symbols(*go_table(), index);
      const auto& mini_debug = mini_debug_.get([&] { return mini_debug_info(*file); });
      if (mini_debug) add_elf_symbols(*mini_debug, /*dynamic=*/false, index);
      problem = {"it is stripped, and no debug file was found" + debuginfod_remark(debug.failure),
                 "install its debug package, build it without stripping, or try --debuginfod"};
      if (debug.refusal) problem = *debug.refusal;
    }
  }
  index.keep_within([this]() -> const FunctionBounds& { return *function_bounds(); });
  index.finish();
  add_plt_symbols(*file, index);
  return problem;
}

std::vector<SourceFile> FileObject::source_files() const {
  const ElfFile* file = elf();
  if (!file) return {};
  const std::string key = identity_.changed_at ? identity_.cache_key() : build_id();
  std::vector<SourceFile> files{{kind() == ObjectKind::kVdso ? "vdso" : "elf", path(), key, file->image()}};
  if (const ElfFile* debug = file->has_dwarf() ? nullptr : separate_debug_file().file.get())
    files.push_back({"debug", fmt::format("{}/{}", directory_name(path()), base_name(debug->path())), file->build_id(),
                     debug->image()});
  return files;
}

}  // namespace sonde::symbols
