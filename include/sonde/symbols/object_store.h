// Makes one Object for each distinct thing that a recording maps, and knows where to look for its files.
//
// A file is known by its build id, else by its device, inode and change time, so two builds at one path are two
// objects. The store is for one thread, the one that may read the metadata; the objects are for any.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "sonde/perfdata/metadata.h"
#include "sonde/perfdata/records.h"
#include "sonde/symbols/object.h"

namespace sonde::symbols {

class SourceObject;

struct SearchOptions {
  std::string symfs;     // a folder that stands for the root of the recorded machine
  std::string cache;     // the build-id cache; "" for none
  std::string kallsyms;  // a copy of /proc/kallsyms, trusted as it is
  std::string vmlinux;
  std::string elf;              // names the addresses that no mapping covers
  int64_t recorded_before = 0;  // nanoseconds since 1970, where known
  bool debuginfod = false;
  std::string debuginfod_urls;  // "" for those in DEBUGINFOD_URLS
  bool demangle = true;
  bool this_machine = true;      // false for a bundle: use only what it holds
  bool reads_processes = false;  // the recording is being made, so generated code can be read where it runs
};

class ObjectStore {
 public:
  // How many objects that nobody holds survive evict_unused().
  static constexpr size_t kUnusedObjectsKept = 128;

  // `metadata` must outlive the store, and may grow. With debuginfod this sets environment variables, which no other
  // thread may be reading.
  ObjectStore(const perfdata::Metadata& metadata, SearchOptions options);
  ObjectStore(perfdata::Metadata&&, SearchOptions) = delete;
  ObjectStore(const ObjectStore&) = delete;
  ~ObjectStore();

  // These are valid until evict_unused(). To keep one for longer, hold its shared_from_this().

  // Null for a record that maps no code of its own, such as the kernel's entry trampoline.
  Object* object_for(const perfdata::MapRecord& map);
  // What a process's perf map and jitdump name.
  Object* jit_object_for(int32_t pid);
  // Code that the kernel made while running, such as a BPF program.
  Object* kernel_program(std::string_view name, uint64_t start, uint64_t size);
  // A source file in which a recording names functions.
  SourceObject& source_object_for(std::string_view path, bool is_interpreted);
  // For addresses outside every mapping. It is never evicted.
  Object& unknown() { return *unknown_; }

  // Drops the objects that nobody else holds, but for the most recently used: a build runs one compiler many times.
  void evict_unused();
  // For live readers, before each round of samples: reads what JITs have added to their lists since the last call, at
  // the cost of one look at the file of each JIT that has been sampled. True where names were added, and then whatever
  // was cached of JIT objects' answers is out of date. Symbols and offsets that were handed out stay valid.
  bool refresh_growing();

  // Those of which some debug information was needed and could not be read, in the order of their making.
  std::vector<const Object*> with_unread_debug_info() const;

  size_t size() const;
  const SearchOptions& options() const { return *options_; }
  // Reading the kernel's symbols takes tens of milliseconds, which this spends on another thread once it is mapped.
  void prefetch_kernel_symbols() { prefetch_kernel_ = true; }

 private:
  struct State;

  Object* kernel_object_for(const perfdata::MapRecord& map);
  Object* file_object_for(const perfdata::MapRecord& map);
  template <typename Key, typename Make>
  auto& intern(Key key, const Make& make);

  const perfdata::Metadata& metadata_;
  std::shared_ptr<const SearchOptions> options_;
  std::shared_ptr<Object> unknown_;
  std::unique_ptr<State> state_;
  bool prefetch_kernel_ = false;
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
