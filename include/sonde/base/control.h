// perf's --control: another program sends a command on each line, and is answered once it has been carried out.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "sonde/base/console.h"
#include "sonde/base/file.h"

namespace sonde {

struct ControlRequest {
  enum class Verb { kEnable, kDisable, kList, kSnapshot, kStop, kPing };
  Verb verb;
  std::string_view event;  // for the first two; empty for all

  // What perf says once one of those is done.
  std::string confirmation() const;
};

class ControlChannel {
 public:
  using Handler = std::function<Status(const ControlRequest&)>;

  // "fd:COMMANDS[,ANSWERS]" or "fifo:COMMANDS[,ANSWERS]". Empty text gives a channel on which nothing comes.
  static Result<ControlChannel> open(std::string_view text);

  // Readable when serve() has work. Below 0 where nothing more can come.
  int fd() const { return commands_.get(); }
  // Carries out what has come, and never waits. A command that is unknown or fails gets a warning, and its answer.
  Status serve(const Handler& handler, const Console& console);

 private:
  Status carry_out(std::string_view line, const Handler& handler, const Console& console) const;

  UniqueFd commands_, answers_;
};

}  // namespace sonde
