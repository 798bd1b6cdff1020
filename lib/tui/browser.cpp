#include "sonde/tui/browser.h"

#include "sonde/base/file_watch.h"
#include "view.h"

namespace sonde::tui {

void keep_for_browser(profile::ProfileOptions& options) {
  options.leaf_addresses = true;
  options.threads = true;
  options.cpus = true;
}

void keep_for_waits(profile::ProfileOptions& options) {
  options.stacks = true;
  options.stack_addresses = true;
}

Result<Browser> Browser::open(const profile::Profile& profile, BrowserOptions options) {
  return Browser(SONDE_TRY(open_terminal()), profile, std::move(options));
}

Browser::Browser(std::unique_ptr<Screen> screen, const profile::Profile& profile, BrowserOptions options)
    : session_(std::make_unique<Session>(std::move(screen), profile, std::move(options))) {}
Browser::Browser(Browser&&) noexcept = default;
Browser::~Browser() = default;

void Browser::set_profile(const profile::Profile& profile) { session_->set_profile(profile); }
void Browser::set_notices(std::vector<Notice> notices) {
  std::erase_if(notices, [](const Notice& notice) { return notice.is_minor; });
  session_->notices = std::move(notices);
}
void Browser::set_status(std::string status) { session_->status = std::move(status); }
void Browser::annotate(replay::FunctionId function) {
  open_annotation(*session_, session_->profile().frames().function(function));
}
const BrowserOptions& Browser::options() const { return session_->options; }
int Browser::key_fd() const { return session_->key_fd(); }
bool Browser::step(int wait_millis) { return session_->step(wait_millis); }

void Browser::run() {
  // SIGWINCH may go to another thread, and then only a new read finds the new size.
  constexpr int kResizeMillis = 250;
  // People rebuild while they look at a profile, which has its names already.
  check_watched_files();
  const ChangeTolerance tolerance;
  while (step(kResizeMillis)) continue;
}

}  // namespace sonde::tui
