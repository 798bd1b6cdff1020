// Gathers what the runtimes say of one stack. Positions may come in any order, and the frames at one go leaf first.
#pragma once

#include <span>
#include <vector>

#include "sonde/runtimes/function_table.h"

namespace sonde::runtimes {

class Edits {
 public:
  void clear();

  // A function that the native frame at `position` is running.
  void insert(size_t position, FunctionId function, uint32_t line);
  // What that frame is itself.
  void replace(size_t position, FunctionId function, uint32_t line, bool is_own = false);
  // The same, for a reader that has no other name for it.
  void stand_in(size_t position, FunctionId function);
  // That frame is of the runtime's own machinery.
  void mark_own(size_t position);
  // There were more frames than could be read.
  void mark_too_deep() { is_too_deep_ = true; }

  bool is_too_deep() const { return is_too_deep_; }
  // As a sample holds them.
  std::span<const perfdata::StackEdit> finish();

 private:
  void add(size_t position, perfdata::StackEdit edit);

  std::vector<perfdata::StackEdit> edits_, finished_;
  bool is_too_deep_ = false;
};

}  // namespace sonde::runtimes
