// The code that one process's JIT wrote into anonymous memory.
#pragma once

#include <map>

#include "sonde/symbols/jit_formats.h"
#include "sonde/symbols/object_store.h"

namespace sonde::symbols {

// JITs reuse addresses. So each function gets a range of offsets of its own, above all real addresses, and a sampled
// address goes to the function that held it at the time.
class JitObject : public Object {
 public:
  JitObject(const SearchContext& context, int32_t pid, std::string path, std::string build_id);

  void add_jitdump(std::string path, std::string build_id) { jitdump_ = {std::move(path), std::move(build_id)}; }
  bool changes_with_time() override { return loaded_ < functions_.size(); }
  uint64_t offset_at_time(uint64_t address, uint64_t time) override;
  uint64_t shown_offset(uint64_t offset) const override;
  std::vector<SourceFile> source_files() override;

 protected:
  void load_symbols(SymbolTable& table) override;

 private:
  struct Source {
    std::string path, build_id;
    Mapping content;
  };
  struct Holder {
    uint64_t end;
    size_t function;
  };

  void open(Source& source, const std::string& path_in_process);
  void load_function(size_t index);

  const SearchContext& context_;
  int32_t pid_;
  Source map_, jitdump_;
  std::vector<JitFunction> functions_;  // in the order of loading
  std::vector<uint64_t> first_offsets_;
  size_t loaded_ = 0;
  std::map<uint64_t, Holder> holders_;  // by start address; they never overlap
};

}  // namespace sonde::symbols
