// Where a command talks: results on standard output, everything else on standard error.
#pragma once

#include <fmt/core.h>
#include <sys/types.h>

#include <span>
#include <string>
#include <string_view>

#include "sonde/base/notice.h"
#include "sonde/base/output.h"
#include "sonde/base/result.h"

namespace sonde {

class Console {
 public:
  // `program` ("sonde record") starts each message.
  explicit Console(std::string program);
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console();

  bool quiet = false;
  int verbosity = 0;
  bool pager_allowed = true;
  // Under the name perf, commands follow perf where sonde differs on purpose. Notes, and notices that are beyond perf,
  // are then shown only with -v.
  bool as_perf = false;

  Output& out() { return out_; }
  bool out_is_terminal() const { return out_is_terminal_; }
  // True on a terminal, unless NO_COLOR is set or TERM is dumb.
  bool colour() const { return colour_; }
  // On a terminal, sends out() through $PERF_PAGER, $PAGER or less from here on.
  void start_pager();
  // Flushes out() and waits for the pager.
  Status finish();

  // Messages are made printable, line by line. `quiet` hides notes but never warnings.
  void note(std::string_view message) const;
  void debug(std::string_view message) const;  // shown with -v
  void warn(std::string_view message, std::string_view hint = "") const;
  void warn(const Error& error) const { warn(error.message, error.hint); }
  void show(const Notice& notice) const;
  void show(std::span<const Notice> notices) const;
  bool shows(const Notice& notice) const;
  // A line that perf's scripts look for: as it is under that name, and otherwise a note.
  void note_as_perf(std::string_view line) const;
  void report(const Error& error) const;

 private:
  void say(std::string_view label, std::string_view message, std::string_view hint) const;

  std::string program_;
  bool out_is_terminal_;
  bool colour_;
  Output out_;
  UniqueFd pager_input_;
  pid_t pager_ = -1;
};

}  // namespace sonde
