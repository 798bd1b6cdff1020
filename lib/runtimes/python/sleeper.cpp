#include "sleeper.h"

namespace sonde::runtimes::python {
namespace {

// A thread's id is the address of its C library's data, which lies just above its stack. Only the first thread's stack
// is above all of those, and that thread is the last in the lists.
uint64_t thread_with_stack(PythonWalk& walk, const Sleeper& sleeper) {
  uint64_t nearest = 0, nearest_id = UINT64_MAX;
  begin_python_threads(&walk, sleeper.runtime);
  walk.thread = 0;
  for (unsigned count = 0; count < kMostPythonThreads && next_python_thread(&walk); ++count) {
    if (walk.thread_id <= sleeper.stack_pointer || walk.thread_id >= nearest_id) continue;
    nearest = walk.thread;
    nearest_id = walk.thread_id;
  }
  return nearest ? nearest : walk.thread;
}

}  // namespace

bool has_on_stack(const Memory& memory, uint64_t stack_pointer, absl::FunctionRef<bool(uint64_t)> is_wanted) {
  constexpr uint64_t kSmallestPage = 4096, kMostBytes = 64 << 10;
  for (uint64_t next = stack_pointer; next - stack_pointer < kMostBytes; next = align_up(next + 1, kSmallestPage)) {
    const std::string page = memory.bytes(next, kSmallestPage - next % kSmallestPage);
    if (page.empty()) break;  // at the guard of the next stack
    const perfdata::Words words{page};
    for (size_t index = 0; index < words.size(); ++index)
      if (is_wanted(words[index])) return true;
  }
  return false;
}

std::string read_sleeping_thread(const Memory& memory, const PythonLayout& layout, const Sleeper& sleeper,
                                 Codes& codes) {
  const auto walk = std::make_unique<PythonWalk>();
  walk->layout = layout;
  walk->memory = &memory;
  walk->process = mix_word(0, sleeper.pid);
  if (!read_python_thread(walk.get(), thread_with_stack(*walk, sleeper))) return "";
  enter_python_thread(walk.get());
  std::string frames;
  while (walk->frame && walk->count < kMostPythonFrames) {
    PythonFrame frame{};
    if (!read_python_frame(walk.get(), &frame)) return "";
    if (frame.code) codes.add(bytes_of(walk->code).substr(0, describe_python_code(walk.get(), frame.code)));
    append_bytes(frames, frame);
  }
  return frames;
}

}  // namespace sonde::runtimes::python
