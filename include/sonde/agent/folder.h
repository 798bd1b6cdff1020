// An agent's folder: its files, their bound, and how far they have been pushed. Any thread may use it.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "sonde/agent/interval_name.h"
#include "sonde/base/file.h"

namespace sonde::agent {

// It is locked while an agent runs, and holds the PushMark.
constexpr std::string_view kStateFileName = ".sonde-agent";

// The oldest files go once the newer ones reach either. 0 is no bound.
struct Keep {
  // Adds a size or a time.
  Status parse(std::string_view text);

  uint64_t bytes = 0;
  // Of the intervals' own lengths, added up, so that no step of the clock can empty the folder.
  uint64_t nanos = 0;
};

// What is to be sent next: a file, and one of its services.
struct PushMark {
  uint64_t number = 0, part = 0;
};

class Folder {
 public:
  // Makes it where it is absent. Fails where another agent has it.
  static Result<std::unique_ptr<Folder>> open(const std::string& path, Keep keep);

  // Higher than that of any file that has been here.
  uint64_t first_free_number() const { return first_free_number_; }
  // The file appears whole and on the disk, or not at all. Numbers must rise.
  Status add(const IntervalName& name, std::string_view bytes);
  // Removes the files beyond the bound, but never the newest.
  Status prune();
  // The first with at least that number.
  std::optional<IntervalName> first_from(uint64_t number) const;
  size_t count_from(uint64_t number) const;
  std::string path_of(const IntervalName& name) const { return path_ + '/' + name.text(); }
  uint64_t bytes() const;

  // As it was when the folder was opened. For one that has never been pushed, that is its oldest file.
  PushMark first_mark() const { return first_mark_; }
  // In place, so that it needs no room on the disk.
  Status save_mark(PushMark mark);

 private:
  struct Entry {
    IntervalName name;
    uint64_t bytes;
  };

  Folder(std::string path, Keep keep, UniqueFd state) : path_(std::move(path)), keep_(keep), state_(std::move(state)) {}
  Status take_stock();
  Status read_mark();
  void enter(const IntervalName& name);
  std::optional<IntervalName> take_excess();
  std::deque<Entry>::const_iterator find(uint64_t number) const;

  const std::string path_;
  const Keep keep_;
  const UniqueFd state_;
  uint64_t first_free_number_ = 1;
  PushMark first_mark_;

  mutable std::mutex mutex_;   // guards the rest, and is never held while waiting for the disk
  std::deque<Entry> entries_;  // by number
  uint64_t bytes_ = 0, nanos_ = 0;
};

}  // namespace sonde::agent
