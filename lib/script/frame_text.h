// The text of places, as `perf script` prints them. One per thread. It keeps the text of those that it met lately, in
// bounded memory, so the hot ones are formatted once.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>

#include "sonde/replay/place.h"
#include "sonde/script/script_text.h"

namespace sonde::script {

class FrameText {
 public:
  FrameText(const ScriptStyle& style, bool demangle) : style_(style), demangle_(demangle) {}

  // What the fields say of a place, for the end of a sample's line. Valid until the next call.
  std::string_view description(const replay::Place& place, uint32_t fields) { return text_of(place, fields, false); }
  // Its lines in a stack: one, and one more for each inlined call.
  std::string_view stack_lines(const replay::Place& place, uint32_t fields) { return text_of(place, fields, true); }

 private:
  struct Stretch {
    uint32_t begin, size;
  };
  static constexpr unsigned kCacheBits = 16;
  static constexpr size_t kMostText = size_t{2} << 20;

  std::string_view text_of(const replay::Place& place, uint32_t fields, bool in_stack) {
    if (texts_.size() > kMostText) [[unlikely]] {
      texts_.clear();
      stretches_.clear();
    }
    const Stretch stretch =
        stretches_.get(extend_hash(place.key, fields << 1 | in_stack), [&] { return format(place, fields, in_stack); });
    return {texts_.data() + stretch.begin, stretch.size};
  }
  Stretch format(const replay::Place& place, uint32_t fields, bool in_stack);
  void describe(const replay::Place& place, const replay::Code& code, const replay::CallLevel* level, uint32_t fields);
  void append_source_line(const replay::Place& place, const replay::Code& code, const replay::CallLevel* level);
  const std::string& label_of(std::string_view mangled);

  const ScriptStyle& style_;
  const bool demangle_;
  std::string texts_;
  HashCache<Stretch> stretches_{kCacheBits};
  absl::flat_hash_map<std::string_view, std::string> labels_;  // by mangled name; demangling is slow
};

}  // namespace sonde::script
