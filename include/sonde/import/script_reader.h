// Groups the lines of `perf script` into samples. The text must have been through recoded_text().
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "sonde/base/notice.h"
#include "sonde/base/text_input.h"
#include "sonde/import/script_line.h"

namespace sonde::importers {

// Left as text, since most are the same as an earlier one.
struct ScriptFrame {
  std::string_view text;
  std::string_view source;  // empty where there is none
};

struct ScriptSample {
  SampleLine line;
  std::vector<ScriptFrame> frames;  // leaf first. Without a stack, the sampled address if the line has it
  bool has_stack = false;
};

// All of the text that is no sample.
struct ScriptRemainder {
  std::vector<std::string_view> comments;  // before the first sample
  uint64_t lost = 0;                       // as --show-lost-events tells
  SkippedLines skipped;

  // What the header says after "# LABEL : ", or "".
  std::string_view header_field(std::string_view label) const;
  std::vector<Notice> notices(std::string_view name) const;
};

ScriptRemainder read_script(std::string_view text, const std::function<void(const ScriptSample&)>& on_sample);

// Without ids and stacks, the columns may as well be ftrace's.
enum class ScriptLikeness { kNone, kPossible, kSure };
// Looks only at the start.
ScriptLikeness script_likeness(std::string_view text);

}  // namespace sonde::importers
