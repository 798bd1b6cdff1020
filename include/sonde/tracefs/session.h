// Every change to tracefs goes through a Session, which puts the earlier values back however the process ends.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "sonde/tracefs/mount.h"

namespace sonde::tracefs {

class Session;

// One ring buffer with its control files: an instance of our own, or the top level. It must not outlive its session.
class Buffer {
 public:
  bool is_top_level() const { return folder_.empty(); }
  const Tracefs& tracefs() const;
  std::string path(std::string_view file) const { return tracefs().path(folder_ + std::string(file)); }
  bool has(std::string_view file) const { return path_exists(path(file)); }
  Result<std::string> read(std::string_view file) const { return tracefs().read(folder_ + std::string(file)); }

  // Replaces the file's content. A list has an item a line.
  Status set(std::string_view file, std::string_view value) const;
  Status set_if_present(std::string_view file, std::string_view value) const {
    return has(file) ? set(file, value) : Status();
  }
  // Adds to a list that set() has already saved, or that ends with the instance.
  Status add(std::string_view file, std::string_view item) const;

 private:
  friend class Session;
  Buffer(Session& session, std::string folder, bool borrowed)
      : session_(&session), folder_(std::move(folder)), borrowed_(borrowed) {}

  Session* session_;
  std::string folder_;
  bool borrowed_;
};

class Session {
 public:
  // Forks, so call it before starting threads.
  static Result<std::unique_ptr<Session>> open(Tracefs tracefs);
  ~Session();

  const Tracefs& tracefs() const { return tracefs_; }

  // With tracing off.
  Result<Buffer> create_instance();
  // Fails where someone else is using it, unless `force`. Another sonde is never pushed aside.
  Result<Buffer> claim_top_level(bool force);
  // The same, but we give way to anyone who starts to use it later: their trace is not disturbed by our restoring.
  Result<Buffer> borrow_top_level();
  // Some of a tracer's settings hold for all instances. Runs that rely on them share this lock; one that changes them
  // needs it alone.
  Status lock_tracer(std::string_view tracer, bool alone);

  // The destructor does this too. Close every reader first.
  Status restore();

 private:
  friend class Buffer;
  struct State;
  explicit Session(Tracefs tracefs);
  Status lock_top_level(bool force);

  Tracefs tracefs_;
  std::unique_ptr<State> state_;
};

// What shows that the top level is in use, such as "its tracer is function", or nothing where it is free.
std::optional<std::string> top_level_use(const Tracefs& tracefs);
// The part of that which is cheap enough to ask many times a second: a tracer or events are on.
std::optional<std::string> top_level_activity(const Tracefs& tracefs);

// What to write to a control file to bring back the state in which it read as `content`.
std::string restorable_value(std::string_view file, std::string_view content);

// The kernel filters by the ids of the first PID namespace, which are not the ones that we see from any other.
Status check_pid_namespace();
// Every thread of these processes.
Result<std::vector<int>> threads_of(const std::vector<int>& pids);
// As set_ftrace_pid and set_event_pid take them.
std::string id_lines(const std::vector<int>& ids);

}  // namespace sonde::tracefs
