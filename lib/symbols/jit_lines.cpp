#include "jit_lines.h"

#include <algorithm>

namespace sonde::symbols {

SourceLocation JitLines::location(uint64_t offset) const {
  const std::optional<JitObject::Dumped> function = jit_.dumped_at_offset(offset);
  if (!function) return {};
  const std::lock_guard lock(mutex_);
  const auto [entry, added] = lines_.try_emplace(function->first_offset);
  std::vector<JitLine>& lines = entry->second;
  if (added) lines = parse_jitdump_lines(jit_.read_dump(function->parts.lines), function->parts.swapped);
  const auto after = std::ranges::upper_bound(lines, offset - function->first_offset, {}, &JitLine::offset);
  if (lines.empty()) return {};
  const JitLine& line = after == lines.begin() ? lines.front() : after[-1];
  return {line.file, line.line};
}

}  // namespace sonde::symbols
