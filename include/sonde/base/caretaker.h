// A process that does one thing if this one ends without dismissing it, even by SIGKILL.
#pragma once

#include <sys/types.h>

#include <functional>
#include <memory>
#include <optional>

#include "sonde/base/ending.h"
#include "sonde/base/file.h"
#include "sonde/base/result.h"

namespace sonde {

class Caretaker {
 public:
  // `duty` runs in a fork, with our memory as it is now and none of our descriptors. After a signal that can be
  // caught, it is done before this process ends; after SIGKILL, a moment later.
  static Result<std::unique_ptr<Caretaker>> start(const std::function<void()>& duty);
  Caretaker(const Caretaker&) = delete;
  // Dismisses it.
  ~Caretaker();

 private:
  Caretaker(pid_t pid, UniqueFd orders);
  void give_order(char order) const;

  pid_t pid_;
  UniqueFd orders_;
  std::optional<LastAct> last_act_;
};

}  // namespace sonde
