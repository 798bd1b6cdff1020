// The text of places, as `perf script` prints them. One per thread. It keeps the text of those that it met lately, in
// bounded memory, so the hot ones are formatted once.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>
#include <string>
#include <vector>

#include "sonde/replay/place.h"
#include "sonde/script/script_text.h"

namespace sonde::script {

class FrameText {
 public:
  FrameText(const ScriptStyle& style, bool demangle);

  // What the fields say of a place, for the end of a sample's line.
  void append_description(const replay::Place& place, uint32_t fields, std::string& out);
  // A line for each place, and one more for each inlined call.
  void append_stack(std::span<const replay::Place> stack, uint32_t fields, std::string& out);

 private:
  struct Stretch {
    uint32_t begin, size;
  };
  static constexpr unsigned kCacheBits = 15;
  static constexpr size_t kMostText = size_t{1536} << 10;

  void make_room();
  Stretch text_of(const replay::Place& place, uint32_t fields, bool in_stack);
  Stretch format(const replay::Place& place, uint32_t fields, bool in_stack);
  void describe(const replay::Place& place, const replay::Code& code, const replay::CallLevel* level, uint32_t fields);
  void append_source_line(const replay::Place& place, const replay::Code& code, const replay::CallLevel* level);
  const std::string& label_of(std::string_view mangled);

  const ScriptStyle& style_;
  const bool demangle_;
  std::string texts_;
  HashCache<Stretch> stretches_{kCacheBits};
  std::vector<Stretch> lines_;                                 // of one stack
  absl::flat_hash_map<std::string_view, std::string> labels_;  // by mangled name; demangling is slow
};

}  // namespace sonde::script
