// The perf map of a process that is being recorded. It is held open and read as it grows, so that its names can go into
// the recording, and the file itself need not stay.
#pragma once

#include <absl/functional/function_ref.h>

#include <map>
#include <optional>
#include <string>

#include "sonde/base/file.h"
#include "sonde/runtimes/advice.h"
#include "sonde/runtimes/edits.h"

namespace sonde::runtimes {

// Which entry holds an address now. It forgets those that are replaced, which symbols::JitCode has to keep.
class CodeList {
 public:
  struct Named {
    FunctionId function;
    uint32_t line;
  };
  struct Entry {
    uint64_t end;
    std::string text;
    std::optional<Named> named;  // once it has been sampled
  };

  // The next bytes of a map.
  void add(std::string_view text);
  Entry* find(uint64_t address);
  bool empty() const { return entries_.empty(); }

 private:
  std::map<uint64_t, Entry> entries_;  // by start
  std::string unfinished_line_;
};

class PerfMap {
 public:
  // One that `is_ours` was written only because sonde asked. It loses its name as soon as it is open, so that nothing
  // is left whatever becomes of sonde. `recording_start` is in nanoseconds since 1970.
  // `unlisted` counts the samples of processes that never write one.
  PerfMap(int32_t pid, bool is_ours, int64_t recording_start, Advice::Samples& unlisted);
  PerfMap(const PerfMap&) = delete;

  // Looks for the file while the process is new, and reads what has been added. True once, when it finds one of ours.
  bool refresh();
  // For a sample that came while it was not open.
  void count_unlisted();
  bool is_open() const { return static_cast<bool>(file_); }
  bool is_new() const;
  bool is_ours() const { return is_ours_; }
  // The process's id in its own namespace.
  std::string_view inner_pid() const;
  // Gives the frame an entry's name. `tidy` makes that of its text. But a map that the user asked for is read with the
  // recording, as perf reads it, so then the text itself is stored, for where the map is missing.
  void name(size_t position, CodeList::Entry& entry, absl::FunctionRef<CodeList::Named(std::string_view)> tidy,
            FunctionTable& functions, Edits& edits) const;
  CodeList& code() { return code_; }

 private:
  void open();

  int32_t pid_;
  bool is_ours_;
  UniqueFd folder_;  // the process's /tmp, for as long as we look
  std::string name_;
  int64_t not_before_;  // an older file is of another process that had this id
  uint64_t made_at_;
  Advice::Samples& unlisted_;
  uint64_t counted_ = 0;
  UniqueFd file_;
  CodeList code_;
};

}  // namespace sonde::runtimes
