#include "sonde/symbols/object_store.h"

#include <algorithm>

#include "file_object.h"
#include "jit_object.h"
#include "kernel_object.h"
#include "sonde/base/text.h"

namespace sonde::symbols {
namespace {

constexpr std::string_view kKernelName = "[kernel.kallsyms]";

class KernelProgram : public Object {
 public:
  KernelProgram(const std::string& name, uint64_t start, uint64_t size)
      : Object(ObjectKind::kModule, name, name, ""), start_(start), size_(size) {}

 protected:
  void load_symbols(SymbolTable& table) override { table.add({start_, size_, name()}); }

 private:
  uint64_t start_, size_;
};

}  // namespace

bool is_anonymous_mapping(std::string_view path) {
  for (const std::string_view prefix : {"//anon", "/dev/zero", "/anon_hugepage", "[anon:", "[stack", "[heap]", "/SYSV"})
    if (path.starts_with(prefix)) return true;
  return path.empty();
}

bool is_jitdump_path(std::string_view path) { return base_name(path).starts_with("jit-") && path.ends_with(".dump"); }

std::string module_name(std::string_view path) {
  if (path.starts_with('[')) return std::string(path);
  std::string name(base_name(path));
  const size_t suffix = name.rfind(".ko");
  if (suffix != std::string::npos) name = '[' + name.substr(0, suffix) + ']';
  std::replace(name.begin(), name.end(), '-', '_');
  return name;
}

std::string_view without_deleted_mark(std::string_view path) {
  constexpr std::string_view kMark = " (deleted)";
  return path.ends_with(kMark) ? path.substr(0, path.size() - kMark.size()) : path;
}

ObjectStore::ObjectStore(const perfdata::Metadata& metadata, SearchOptions options)
    : context_{std::move(options), metadata}, kernel_(std::make_unique<KernelImage>(context_)) {
  const std::string& elf = context_.options.elf;
  if (elf.empty())
    objects_.push_back(std::make_unique<Object>(ObjectKind::kUnknown, "[unknown]", "[unknown]", ""));
  else
    objects_.push_back(std::make_unique<BareElfObject>(context_, perfdata::MapRecord{}, elf, ""));
}

ObjectStore::~ObjectStore() = default;

std::string ObjectStore::recorded_build_id(const perfdata::MapRecord& map, std::string_view path) {
  const auto is_set = [](std::string_view id) { return id.find_first_not_of('\0') != std::string_view::npos; };
  if (is_set(map.build_id)) return std::string(map.build_id);
  for (const auto& listed = context_.metadata.build_ids; build_ids_taken_ < listed.size(); ++build_ids_taken_) {
    const perfdata::BuildId& entry = listed[build_ids_taken_];
    // perf lists the kernel under the path of its vmlinux, where it found one.
    const bool is_kernel = entry.cpu_mode == PERF_RECORD_MISC_KERNEL && base_name(entry.path).starts_with("vmlinux");
    kernel_was_vmlinux_ |= is_kernel;
    if (is_set(entry.id))
      build_id_by_path_.emplace(is_kernel ? kKernelName : without_deleted_mark(entry.path), entry.id);
  }
  const auto found = build_id_by_path_.find(path);
  return found == build_id_by_path_.end() ? "" : found->second;
}

Object* ObjectStore::intern(std::string_view path, const std::string& build_id, uint64_t variant,
                            const std::function<std::unique_ptr<Object>()>& make) {
  Object*& object = by_identity_[{std::string(path), build_id, variant}];
  if (!object) object = objects_.emplace_back(make()).get();
  return object;
}

Object* ObjectStore::kernel_object_for(const perfdata::MapRecord& map) {
  // The kernel's own mapping is named for the symbol whose address is in its offset: "[kernel.kallsyms]_text".
  const bool is_kernel = map.path.starts_with(kKernelName.substr(0, kKernelName.size() - 1));
  if (!is_kernel && !map.path.starts_with('/') && !map.path.starts_with('[')) return nullptr;
  const std::string path(is_kernel ? kKernelName : map.path);
  const std::string build_id = recorded_build_id(map, path);
  if (is_kernel) {
    kernel_->set_anchor(map.path.substr(std::min(map.path.size(), kKernelName.size())), map.file_offset, build_id);
    if (prefetch_kernel_) kernel_->prefetch();
  }
  return intern(path, build_id, is_kernel ? 0 : map.start, [&] {
    const bool vmlinux = kernel_was_vmlinux_ || !context_.options.vmlinux.empty();
    return std::make_unique<KernelObject>(*kernel_, map, path,
                                          !is_kernel ? module_name(path)
                                          : vmlinux  ? "[kernel.vmlinux]"
                                                     : path,
                                          build_id);
  });
}

Object* ObjectStore::jit_object_for(const perfdata::MapRecord& map) {
  const std::string path = fmt::format("/tmp/perf-{}.map", map.pid);
  return intern(path, "", UINT64_MAX,
                [&] { return std::make_unique<JitObject>(context_, map.pid, path, recorded_build_id({}, path)); });
}

Object* ObjectStore::object_for(const perfdata::MapRecord& map) {
  if (map.kernel) return kernel_object_for(map);
  if (map.executable && is_anonymous_mapping(map.path)) return jit_object_for(map);
  const std::string path(without_deleted_mark(map.path));
  const std::string build_id = recorded_build_id(map, path);
  if (is_jitdump_path(path)) static_cast<JitObject*>(jit_object_for(map))->add_jitdump(path, build_id);
  // One path can be several files, in several containers. The vdso differs between 32-bit and 64-bit processes.
  const uint64_t variant = path == "[vdso]" ? map.start > UINT32_MAX : 0;
  return intern(path, build_id, variant, [&] { return std::make_unique<FileObject>(context_, map, path, build_id); });
}

Object* ObjectStore::kernel_program(std::string_view name, uint64_t start, uint64_t size) {
  return intern(name, "program", start,
                [&] { return std::make_unique<KernelProgram>(std::string(name), start, size); });
}

}  // namespace sonde::symbols
