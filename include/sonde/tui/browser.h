// The interactive browser of `report`, `annotate` and `top`. The caller owns the loop, so that a live profile can be
// fed between keys.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sonde/annotate/annotation.h"
#include "sonde/base/notice.h"
#include "sonde/profile/histogram.h"
#include "sonde/tui/screen.h"

namespace sonde::tui {

struct BrowserOptions {
  profile::HistogramOptions histogram;
  bool by_self = true;  // rows go by Self, not in the histogram's order, which starts with the outermost callers
  std::optional<profile::CallOrder> order;  // by default callees with Children, and callers without
  double row_limit = 0, chain_limit = 0.5;  // percent: of all samples, and of a row's
  bool relative = false;                    // percentages are of what the filters let through
  bool show_samples = false, show_periods = false;
  annotate::AnnotationOptions annotation;
  std::string information;  // what 'i' shows
  bool live = false;
  bool zeroing = false, frozen = false;  // for the owner of a live profile to obey
};

// Turns on what a profile must keep for zooming, sorting and annotating.
void keep_for_browser(profile::ProfileOptions& options);
// And what it takes to find the function that waited, and to annotate the instruction at which it did.
void keep_for_waits(profile::ProfileOptions& options);

class Session;

class Browser {
 public:
  // Takes over the terminal until destroyed. A profile must live until the next one is set.
  static Result<Browser> open(const profile::Profile& profile, BrowserOptions options);
  Browser(std::unique_ptr<Screen> screen, const profile::Profile& profile, BrowserOptions options);
  Browser(Browser&&) noexcept;
  ~Browser();

  void set_profile(const profile::Profile& profile);
  void set_notices(std::vector<Notice> notices);
  // Stands in the title in place of the totals.
  void set_status(std::string status);
  void annotate(replay::FunctionId function);
  // As the user has changed them.
  const BrowserOptions& options() const;

  // Readable when a key has been pressed.
  int key_fd() const;
  // Draws, and handles the keys that come within the time. False once the user has left.
  bool step(int wait_millis);
  void run();

 private:
  std::unique_ptr<Session> session_;
};

}  // namespace sonde::tui
