// Makes one Object for each distinct thing that a recording maps, and knows where to look for its files.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "sonde/perfdata/metadata.h"
#include "sonde/perfdata/records.h"
#include "sonde/symbols/object.h"

namespace sonde::symbols {

struct SearchOptions {
  std::string symfs;     // a folder that stands for the root of the recorded machine
  std::string cache;     // the build-id cache; "" for none
  std::string kallsyms;  // a copy of /proc/kallsyms, trusted as it is
  std::string vmlinux;
  std::string elf;              // names the addresses that no mapping covers
  int64_t recorded_before = 0;  // nanoseconds since 1970, where known
  bool debuginfod = false;
  bool demangle = true;
  bool this_machine = true;  // false for a bundle: use only what it holds
};

// What objects need to know to find their files.
struct SearchContext {
  SearchOptions options;
  const perfdata::Metadata& metadata;
};

class KernelImage;

class ObjectStore {
 public:
  // `metadata` must outlive the store.
  ObjectStore(const perfdata::Metadata& metadata, SearchOptions options);
  ObjectStore(const ObjectStore&) = delete;
  ~ObjectStore();

  // Null for a record that maps no code of its own, such as the kernel's entry trampoline.
  Object* object_for(const perfdata::MapRecord& map);
  // For addresses outside every mapping.
  Object& unknown() { return *objects_.front(); }
  // Code that the kernel made while running, such as a BPF program.
  Object* kernel_program(std::string_view name, uint64_t start, uint64_t size);

  const std::vector<std::unique_ptr<Object>>& objects() const { return objects_; }
  const SearchOptions& options() const { return context_.options; }
  // Reading the kernel's symbols takes tens of milliseconds, which this spends on another thread once it is mapped.
  void prefetch_kernel_symbols() { prefetch_kernel_ = true; }

 private:
  std::string recorded_build_id(const perfdata::MapRecord& map, std::string_view path);
  Object* kernel_object_for(const perfdata::MapRecord& map);
  Object* jit_object_for(const perfdata::MapRecord& map);
  Object* intern(std::string_view path, const std::string& build_id, uint64_t variant,
                 const std::function<std::unique_ptr<Object>()>& make);

  SearchContext context_;
  std::unique_ptr<KernelImage> kernel_;
  std::vector<std::unique_ptr<Object>> objects_;
  std::map<std::tuple<std::string, std::string, uint64_t>, Object*> by_identity_;
  std::map<std::string, std::string, std::less<>> build_id_by_path_;
  size_t build_ids_taken_ = 0;
  bool prefetch_kernel_ = false, kernel_was_vmlinux_ = false;
};

// True for memory with no file behind it, where only a JIT puts code.
bool is_anonymous_mapping(std::string_view path);
// The marker that a JIT maps to say where its jitdump file is.
bool is_jitdump_path(std::string_view path);
// "[ext4]" for ".../ext4.ko.xz".
std::string module_name(std::string_view path);
// Drops the kernel's " (deleted)".
std::string_view without_deleted_mark(std::string_view path);

// The perf-PID.map of a live process, by the id that it has in its own namespace.
std::string perf_map_path_inside(int32_t pid);
// Where a live process's files can be reached, whichever mount namespace it is in and even once they are deleted.
std::vector<std::string> paths_through_process(int32_t pid, std::string_view path, uint64_t start, uint64_t end);

// What this machine runs, or "".
std::string running_kernel_build_id();
std::string running_module_build_id(std::string_view bracketed_name);
std::string_view own_vdso();

}  // namespace sonde::symbols
