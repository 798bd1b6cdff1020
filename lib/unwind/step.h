// One rule applied to one frame.
#pragma once

#include <optional>

#include "sonde/unwind/registers.h"

namespace sonde::unwind {

class Stepper {
 public:
  Stepper(Arch arch, const StackCopy& stack) : arch_(arch), numbers_(register_numbers(arch)), stack_(stack) {}

  // Fills in the caller's registers. Its pc may still be signed. False where the rule leads nowhere.
  bool step(const Rule& rule, const Registers& frame, Registers& caller);
  // After a step has failed: the address that was needed and is not in the copy, if that is why.
  std::optional<uint64_t> unreadable() const { return unreadable_; }

 private:
  std::optional<uint64_t> read(uint64_t address);
  std::optional<uint64_t> follow(const Recipe& recipe, const Registers& frame, uint64_t cfa);
  std::optional<uint64_t> frame_address(const Rule& rule, const Registers& frame);
  std::optional<uint64_t> return_address(const Rule& rule, const Registers& frame, uint64_t cfa);
  std::optional<uint64_t> saved_value(uint64_t slot, std::optional<uint64_t> present) const;
  void restore_preserved(const Rule& rule, const Registers& frame, uint64_t cfa, Registers& caller) const;
  void restore_go_frame_pointer(const Registers& frame, uint64_t cfa, Registers& caller) const;
  bool leave_signal_frame(const Registers& frame, Registers& caller);

  Arch arch_;
  RegisterNumbers numbers_;
  const StackCopy& stack_;
  std::optional<uint64_t> unreadable_;
};

}  // namespace sonde::unwind
