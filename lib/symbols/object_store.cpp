#include "sonde/symbols/object_store.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <functional>

#include "file_object.h"
#include "jit_object.h"
#include "kernel_object.h"
#include "recorded_files.h"
#include "sonde/symbols/source_object.h"
#include "sonde/symbols/symbol_index.h"

namespace sonde::symbols {
namespace {

class KernelProgram : public Object {
 public:
  KernelProgram(const std::string& name, uint64_t start, uint64_t size)
      : Object(ObjectKind::kModule, name, name, ""), start_(start), size_(size) {}

 protected:
  Error load_symbols(SymbolIndex& index) const override {
    index.add({start_, size_, name()});
    return Object::load_symbols(index);
  }

 private:
  uint64_t start_, size_;
};

// What makes two objects the same. The path is part of it because it is shown. In the store, the texts are the
// object's.
struct ObjectKey {
  enum class Class { kFile, kJit, kKernel, kProgram, kSource };

  Class object_class;
  std::string_view path, build_id;
  uint64_t variant = 0;
  FileIdentity file;

  bool operator==(const ObjectKey&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const ObjectKey& key) {
    return Hash::combine(std::move(hash), key.object_class, key.path, key.build_id, key.variant, key.file);
  }
};

struct StoredObject {
  bool is_unused() const { return object.use_count() == 1; }
  // Once its process is gone, a JIT's id may go to another.
  bool is_of_one_process() const { return object->kind() == ObjectKind::kJit || marked_jit; }

  std::shared_ptr<Object> object;
  uint64_t last_used = 0;
  std::shared_ptr<Object> marked_jit;  // a jitdump's marker can be mapped before any of its JIT's code is
};

std::shared_ptr<const SearchOptions> ready_to_search(SearchOptions options) {
  // That fails only for lack of memory. Missing files are then reported as without debuginfod, and no other server is
  // asked.
  if (options.debuginfod && !configure_debuginfod(options.debuginfod_urls)) options.debuginfod = false;
  return std::make_shared<const SearchOptions>(std::move(options));
}

}  // namespace

struct ObjectStore::State {
  RecordedFiles recorded;
  std::shared_ptr<KernelImage> kernel;
  absl::flat_hash_map<ObjectKey, StoredObject> objects;
  uint64_t last_serial = 0;
  uint64_t uses = 0;  // the clock of `last_used`
  bool live = false;  // refresh_growing() has been called
};

ObjectStore::ObjectStore(const perfdata::Metadata& metadata, SearchOptions options)
    : metadata_(metadata),
      options_(ready_to_search(std::move(options))),
      state_(new State{RecordedFiles(metadata, *options_), std::make_shared<KernelImage>(options_)}) {
  const std::string& elf = options_->elf;
  if (elf.empty())
    unknown_ = std::make_shared<Object>(ObjectKind::kUnknown, "[unknown]", "[unknown]", "");
  else
    unknown_ = std::make_shared<BareElfObject>(SearchContext::of(options_, metadata_, elf), perfdata::MapRecord{}, elf,
                                               RecordedFile{});
}

ObjectStore::~ObjectStore() = default;

size_t ObjectStore::size() const { return state_->objects.size(); }

template <typename Key, typename Make>
auto& ObjectStore::intern(Key key, const Make& make) {
  auto found = state_->objects.find(key);
  if (found == state_->objects.end()) {
    std::shared_ptr<Object> object = make();
    ++state_->last_serial;
    object->serial_ = state_->last_serial;
    key.path = object->path();
    if (!key.build_id.empty()) key.build_id = object->build_id();
    found = state_->objects.emplace(key, StoredObject{std::move(object)}).first;
  }
  ++state_->uses;
  found->second.last_used = state_->uses;
  return found->second;
}

Object* ObjectStore::object_for(const perfdata::MapRecord& map) {
  if (map.kernel) return kernel_object_for(map);
  if (map.executable && is_anonymous_mapping(map.path)) return jit_object_for(map.pid);
  return file_object_for(map);
}

Object* ObjectStore::kernel_object_for(const perfdata::MapRecord& map) {
  // The kernel's own mapping is named for the symbol whose address is in its offset: "[kernel.kallsyms]_text".
  const bool is_kernel = map.path.starts_with(kKernelName.substr(0, kKernelName.size() - 1));
  if (!is_kernel && !map.path.starts_with('/') && !map.path.starts_with('[')) return nullptr;
  const std::string path(is_kernel ? kKernelName : map.path);
  const std::string build_id = state_->recorded.build_id_of(map, path);
  const auto make = [&]() -> std::shared_ptr<Object> {
    SearchContext context = SearchContext::of(options_, metadata_, path);
    if (!is_kernel) return std::make_shared<ModuleObject>(state_->kernel, std::move(context), map, path, build_id);
    state_->kernel->describe({.anchor_symbol = std::string(map.path.substr(std::min(map.path.size(), path.size()))),
                              .anchor_address = map.file_offset,
                              .build_id = build_id,
                              .like_this_machine = context.like_this_machine,
                              .release_unknown = metadata_.os_release.empty(),
                              .embedded_kallsyms = metadata_.embedded_kallsyms});
    if (prefetch_kernel_) state_->kernel->prefetch();
    const bool vmlinux = state_->recorded.lists_vmlinux() || !options_->vmlinux.empty();
    return std::make_shared<KernelObject>(state_->kernel, std::move(context), path, vmlinux ? "[kernel.vmlinux]" : path,
                                          build_id);
  };
  return intern(ObjectKey{ObjectKey::Class::kKernel, path, build_id, is_kernel ? 0 : map.start}, make).object.get();
}

Object* ObjectStore::jit_object_for(int32_t pid) {
  const std::string path = fmt::format("/tmp/perf-{}.map", pid);
  const auto make = [&] {
    auto jit = std::make_shared<JitObject>(options_, JitClock::of(metadata_), pid, path,
                                           state_->recorded.build_id_of({}, path));
    if (state_->live) jit->expect_growth();
    return jit;
  };
  return intern(ObjectKey{ObjectKey::Class::kJit, path}, make).object.get();
}

Object* ObjectStore::file_object_for(const perfdata::MapRecord& map) {
  const std::string_view path = without_deleted_mark(map.path);
  const RecordedFile file = state_->recorded.file_of(map, path);
  std::shared_ptr<Object> marked_jit;
  if (is_jitdump_path(path)) {
    marked_jit = jit_object_for(map.pid)->shared_from_this();
    static_cast<JitObject&>(*marked_jit).set_jitdump(std::string(path), state_->recorded.build_id_of(map, path));
  }
  // The vdso differs between 32-bit and 64-bit processes, and each container can have a jit-1.dump.
  uint64_t variant = path == "[vdso]" && map.start > UINT32_MAX;
  if (marked_jit) variant = marked_jit->serial();
  const auto make = [&] {
    return std::make_shared<FileObject>(SearchContext::of(options_, metadata_, path), map, std::string(path), file);
  };
  const ObjectKey key{ObjectKey::Class::kFile, path, file.build_id, variant, file.identity};
  // The build is back at its path, but the object that saw it overwritten has given up on it.
  if (ChangeTolerance::is_in_force())
    if (const auto known = state_->objects.find(key);
        known != state_->objects.end() && known->second.object->has_changed())
      state_->objects.erase(known);
  StoredObject& stored = intern(key, make);
  stored.marked_jit = std::move(marked_jit);
  static_cast<FileObject&>(*stored.object).note_mapping(map);
  return stored.object.get();
}

Object* ObjectStore::kernel_program(std::string_view name, uint64_t start, uint64_t size) {
  const auto make = [&] { return std::make_shared<KernelProgram>(std::string(name), start, size); };
  return intern(ObjectKey{ObjectKey::Class::kProgram, name, "", start}, make).object.get();
}

SourceObject& ObjectStore::source_object_for(std::string_view path, bool is_interpreted) {
  const auto make = [&] { return std::make_shared<SourceObject>(std::string(path), is_interpreted); };
  return static_cast<SourceObject&>(
      *intern(ObjectKey{ObjectKey::Class::kSource, path, "", is_interpreted}, make).object);
}

std::vector<const Object*> ObjectStore::with_unread_debug_info() const {
  std::vector<const Object*> found{unknown_.get()};
  for (const auto& [key, stored] : state_->objects) found.push_back(stored.object.get());
  std::erase_if(found, [](const Object* object) {
    const DebugInfo* debug_info = object->debug_info_in_use();
    return !debug_info || debug_info->problems().empty();
  });
  std::sort(found.begin(), found.end(), [](const Object* a, const Object* b) { return a->serial() < b->serial(); });
  return found;
}

void ObjectStore::evict_unused() {
  ++state_->uses;
  std::vector<uint64_t> unused_since;
  for (auto& [key, stored] : state_->objects) {
    if (key.object_class == ObjectKey::Class::kFile) static_cast<const FileObject&>(*stored.object).release_pages();
    if (!stored.is_unused())
      stored.last_used = state_->uses;
    else if (!stored.is_of_one_process())
      unused_since.push_back(stored.last_used);
  }
  uint64_t newest_dropped = 0;
  if (unused_since.size() > kUnusedObjectsKept) {
    const auto first_dropped = unused_since.begin() + kUnusedObjectsKept;
    std::nth_element(unused_since.begin(), first_dropped, unused_since.end(), std::greater<>());
    newest_dropped = *first_dropped;
  }
  absl::erase_if(state_->objects, [&](const auto& entry) {
    const StoredObject& stored = entry.second;
    return stored.is_unused() && (stored.is_of_one_process() || stored.last_used <= newest_dropped);
  });
  state_->recorded.forget_present_files();
}

bool ObjectStore::refresh_growing() {
  state_->live = true;
  bool grew = false;
  for (const auto& [key, stored] : state_->objects) {
    if (key.object_class != ObjectKey::Class::kJit) continue;
    auto& jit = static_cast<JitObject&>(*stored.object);
    jit.expect_growth();
    if (jit.refresh()) grew = true;
  }
  return grew;
}

}  // namespace sonde::symbols
