#include "interleave.h"

namespace sonde::runtimes::python {

void interleave(std::string_view frames, const NativeSide& native, Codes& codes, Edits& edits) {
  const size_t count = frames.size() / sizeof(PythonFrame);
  const auto frame_at = [&](size_t index) { return load<PythonFrame>(&frames[index * sizeof(PythonFrame)]); };
  size_t groups = 0;
  for (size_t index = 0; index < count; ++index) groups += frame_at(index).is_entry || index + 1 == count;
  const bool is_too_deep = count >= kMostPythonFrames;
  if (is_too_deep) edits.mark_too_deep();

  // A call that is just beginning or ending has no frames. It calls nothing but small helpers then.
  constexpr size_t kDeepestHelper = 2;
  const bool has_one_more = native.is_whole && !is_too_deep && native.loops.size() == groups + 1;
  size_t loop = has_one_more && !native.has_greenlets && native.loops.front() <= kDeepestHelper;
  const size_t beyond = native.is_whole && !native.loops.empty() ? native.loops.back() : native.depth;
  for (size_t index = 0; index < count; ++index) {
    const PythonFrame frame = frame_at(index);
    if (const std::optional<Codes::Named> named = codes.name(frame))
      edits.insert(loop < native.loops.size() ? native.loops[loop] : beyond, named->function, named->line);
    if (frame.is_entry) ++loop;
  }
}

}  // namespace sonde::runtimes::python
