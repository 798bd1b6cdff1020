// The built-in analyses of `sonde script`. Each lib/script/analyses/NAME.cpp defines `AnalysisInfo NAME_analysis()`,
// and the build finds it by name.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "sonde/base/options.h"
#include "sonde/base/output.h"
#include "sonde/replay/replay.h"

namespace sonde::script {

class Analysis : public replay::Consumer {
 public:
  virtual void declare(OptionTable& /*options*/) {}
  // Called before anything is recorded or read, so that a usage error costs nothing.
  virtual Status take_operands(const std::vector<std::string>& operands) = 0;
  // Fails where the recording lacks the events. `replay` lasts until after print().
  virtual Status begin(replay::Replay& replay) = 0;
  virtual Status print(Output& out) = 0;
};

struct AnalysisInfo {
  std::string_view name;
  std::string_view operands;  // "[comm|pid]"
  std::string_view summary;
  std::string_view record_arguments;  // what `sonde record` needs to be told, with spaces between
  std::unique_ptr<Analysis> (*create)();
};

template <typename T>
std::unique_ptr<Analysis> create_analysis() {
  return std::make_unique<T>();
}

std::vector<AnalysisInfo> all_analyses();

// A tracepoint of the recording, by its "system:name".
struct RecordedTracepoint {
  uint32_t event;
  const tracefs::EventFormat* format;
};
std::optional<RecordedTracepoint> find_tracepoint(replay::Replay& replay, std::string_view name);

// The optional operand that most analyses take: a process id, or else a command name.
class ProcessChoice {
 public:
  Status take(const std::vector<std::string>& operands);
  bool chosen() const { return !text_.empty(); }
  bool admits(int32_t pid, int32_t tid, std::string_view comm) const {
    return !chosen() || (id_ ? pid == *id_ || tid == *id_ : comm == text_);
  }

 private:
  std::string text_;
  std::optional<int32_t> id_;
};

}  // namespace sonde::script
