#include "sonde/base/caretaker.h"

#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "sonde/base/background.h"

namespace sonde {
namespace {

constexpr char kDoYourDuty = 'd';
constexpr char kDismissed = 'x';

// No exception may take the fork back into its parent's code.
[[noreturn]] void take_care(int orders, const std::function<void()>& duty) noexcept {
  detach_from_parent("caretaker", {orders});
  char order = 0;
  if (::read(orders, &order, 1) != 1 || order == kDoYourDuty) duty();
  ::_exit(EXIT_SUCCESS);
}

}  // namespace

Result<std::unique_ptr<Caretaker>> Caretaker::start(const std::function<void()>& duty) {
  Pipe orders = SONDE_TRY(make_pipe());
  const SignalsHeld held;
  const pid_t pid = ::fork();
  if (pid < 0) return system_error(errno, "cannot start a process");
  if (pid == 0) {
    orders.write_end.reset();
    take_care(orders.read_end.get(), duty);
  }
  return std::unique_ptr<Caretaker>(new Caretaker(pid, std::move(orders.write_end)));
}

Caretaker::Caretaker(pid_t pid, UniqueFd orders) : pid_(pid), orders_(std::move(orders)) {
  last_act_.emplace([this] { give_order(kDoYourDuty); });
}

Caretaker::~Caretaker() {
  last_act_.reset();
  give_order(kDismissed);
}

void Caretaker::give_order(char order) const {
  // That fails only where someone has killed it.
  [[maybe_unused]] const ssize_t written = ::write(orders_.get(), &order, 1);
  while (::waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) continue;
}

}  // namespace sonde
