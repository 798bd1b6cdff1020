// The code that one process's JIT wrote, wherever it is mapped. Its names come from its jitdump, else from its perf
// map.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>

#include "jit_code.h"
#include "jit_file.h"
#include "process_memory.h"
#include "sonde/symbols/object_store.h"

namespace sonde::symbols {

// Relates a jitdump's times to a recording's.
struct JitClock {
  static JitClock of(const perfdata::Metadata& metadata);
  // 0 for code that must count as there from the start.
  uint64_t load_time(uint64_t time) const { return is_monotonic && time > first_sample_time ? time : 0; }

  bool is_monotonic = false;
  uint64_t first_sample_time = 0;
};

class JitObject final : public Object, private SymbolTable {
 public:
  // A function that a jitdump describes.
  struct Dumped {
    uint64_t address, first_offset;
    JitdumpParts parts;
  };

  JitObject(std::shared_ptr<const SearchOptions> options, JitClock clock, int32_t pid, const std::string& path,
            const std::string& build_id);

  // It is read with the first names, or else at the next refresh().
  void set_jitdump(std::string path, std::string build_id);
  // From now on, a last line without its newline is taken to be half written.
  void expect_growth() { may_grow_ = true; }
  // True where names were added. Does nothing until they are first asked for.
  bool refresh();

  // Without a jitdump, this reads nothing.
  std::optional<Dumped> dumped_at(uint64_t address, uint64_t time) const;
  std::optional<Dumped> dumped_at_offset(uint64_t offset) const;
  // Empty where it is no longer there.
  std::string read_dump(JitdumpParts::Extent extent) const;
  // Null unless the process is being recorded.
  const ProcessMemory* memory() const { return options_->reads_processes ? &memory_ : nullptr; }

  bool names_any(uint64_t start, uint64_t end) const override;
  MachineCode code_of(const Symbol& symbol) const override;
  uint64_t offset_at_time(uint64_t address, uint64_t time) const override;
  bool changes_with_time() const override;
  uint64_t shown_offset(uint64_t offset) const override;
  const SymbolTable& symbols() const override { return *this; }
  const Error& problem() const override;
  std::vector<SourceFile> source_files() const override;

 protected:
  std::unique_ptr<DebugInfo> load_debug_info() const override;

 private:
  struct Source {
    std::string path, build_id;   // as recorded
    std::optional<JitFile> file;  // once found
    bool has_functions = false;
  };
  struct Snapshots {
    Mapping map, jitdump;
  };

  const Symbol* find(uint64_t offset) const override;
  std::shared_lock<std::shared_mutex> lock_loaded() const;
  bool read_new() const;
  std::vector<JitFunction> read_new(Source& source, JitFile::Format format) const;
  std::optional<JitFile> find_file(const Source& source, JitFile::Format format) const;

  std::shared_ptr<const SearchOptions> options_;
  JitClock clock_;
  int32_t pid_;
  Error without_list_, not_listed_;
  std::atomic<bool> may_grow_ = false;
  std::atomic<bool> has_jitdump_ = false;
  ProcessMemory memory_;
  Lazy<Snapshots> snapshots_;

  mutable std::shared_mutex mutex_;  // guards the rest
  mutable std::atomic<bool> loaded_ = false;
  mutable Source map_, jitdump_;
  mutable JitCode code_;
};

}  // namespace sonde::symbols
