// A Python whose frames the kernel unwinder does not read. In its perf mode, each function is called through a little
// code of its own, which a map lists.
#pragma once

#include "../perf_map.h"
#include "sonde/runtimes/runtime.h"

namespace sonde::runtimes::python {

constexpr const char* kPerfModeVariable = "PYTHONPERFSUPPORT";

class ListedProcess final : public Process, private unwind::RuntimeStepper {
 public:
  // `map` is null where it can have none. `unnamed` counts the samples that go without names.
  ListedProcess(Host& host, Advice::Samples& unnamed, std::unique_ptr<PerfMap> map)
      : host_(host), unnamed_(unnamed), map_(std::move(map)) {}

  void name(const Stack& stack, Edits& edits) override;
  bool steps() const override;
  unwind::RuntimeStepper* begin_stack() override { return this; }
  std::unique_ptr<Process> fork(int32_t child) const override;
  void note_file(std::string_view path) override;
  void end_round() override;

 private:
  bool owns(uint64_t address) const override { return entry_at(address) != nullptr; }
  Outcome step(const Frame& frame, const unwind::StackCopy& stack, unwind::Registers& caller) override;
  bool has_list() const { return map_ && (map_->is_open() || !map_->code().empty()); }
  CodeList::Entry* entry_at(uint64_t address) const;

  Host& host_;
  Advice::Samples& unnamed_;
  std::unique_ptr<PerfMap> map_;
  bool has_jitdump_ = false;
};

}  // namespace sonde::runtimes::python
