// Profiles cut loose from their recordings. Everything is known by name, so recordings from other builds and other
// machines, and folded text, merge into one. Pictures, diffs and exports are made from this.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <string>
#include <vector>

#include "sonde/perfdata/reader.h"
#include "sonde/profile/profile.h"

namespace sonde::digest {

using profile::StackId;
using profile::Totals;

enum class CodeKind : uint8_t { kUser, kKernel, kInlined, kJit, kThread };
std::string_view kind_name(CodeKind kind);

// A list of distinct values, each known by its index. T has a key().
template <typename T>
class Table {
 public:
  uint32_t intern(T value) {
    const auto [place, added] = ids_.try_emplace(value.key(), values_.size());
    if (added) values_.push_back(std::move(value));
    return place->second;
  }
  size_t size() const { return values_.size(); }
  const T& operator[](uint32_t id) const { return values_[id]; }
  auto begin() const { return values_.begin(); }
  auto end() const { return values_.end(); }

 private:
  std::vector<T> values_;
  absl::flat_hash_map<decltype(std::declval<T>().key()), uint32_t> ids_;
};

// Stacks as a tree, each known by its leaf's node. A parent's id is lower than its children's. Unlike in a StackTable,
// equal stacks may have several ids: every reader merges by name anyway, and looking each node up would be half the
// work.
class StackTree {
 public:
  StackId add(StackId callers, uint32_t frame) {
    nodes_.push_back({callers, frame});
    return nodes_.size() - 1;
  }
  // Adds all of `table`, each frame as `convert(frame)`. Its stack S is then S + the number returned.
  template <typename Convert>
  StackId append(const profile::StackTable& table, const Convert& convert) {
    const StackId offset = size() - 1;
    nodes_.reserve(offset + table.size());
    for (StackId stack = 1; stack < table.size(); ++stack)
      add(table.parent(stack) ? table.parent(stack) + offset : profile::kEmptyStack, convert(table.frame(stack)));
    return offset;
  }

  size_t size() const { return nodes_.size(); }
  StackId parent(StackId stack) const { return nodes_[stack].parent; }
  uint32_t frame(StackId stack) const { return nodes_[stack].frame; }

 private:
  struct Node {
    StackId parent;
    uint32_t frame;
  };
  std::vector<Node> nodes_{1};
};

using profile::Event;
using profile::Source;

struct Module {
  std::string name, path, build_id;  // the id is in hex
  bool is_file = false;              // then addresses are offsets in it
  auto key() const { return std::tuple(name, path, build_id); }
};

struct Function {
  std::string name;  // "[libc.so.6]" for all of a module's code that has no symbol
  uint32_t module = 0;
  CodeKind kind = CodeKind::kUser;
  bool resolved = true;
  std::string mangled, file;
  auto key() const { return std::tuple(name, module, kind, file); }
};

struct Location {
  uint32_t function = 0, line = 0;
  uint64_t address = 0;  // in a caller, inside the call instruction
  auto key() const { return std::tuple(function, line, address); }
};

struct Thread {
  uint32_t source = 0;
  int32_t pid = -1, tid = -1;
  std::string comm;  // empty for folded text
  auto key() const { return std::tuple(source, pid, tid, comm); }
  // "nginx 1234".
  std::string title() const;
};

// Two entries may be alike. `samples` is 0 for folded text, which does not say.
struct Entry {
  uint32_t event, thread;
  StackId stack;  // never empty
  uint64_t period, samples;
};

struct Moment {
  uint64_t time;  // from the start of its source
  uint64_t period;
  uint32_t entry;
};

struct Digest {
  // Addresses and lines are kept where the profile has every address, and moments where it has a timeline.
  // `wanted` chooses among the buckets, and then no moments are kept.
  void add(const profile::Profile& profile, std::string name,
           const std::function<bool(const profile::Bucket&)>& wanted = {});

  std::vector<Totals> totals() const;  // by event
  // Fails, naming the events that there are.
  Result<uint32_t> find_event(std::string_view name) const;
  // Drops the entries and moments of every other event. That one becomes event 0.
  void keep_only(uint32_t event);
  bool has_moments() const { return timed && !moments.empty(); }
  const Function& function_at(StackId stack) const { return functions[locations[stacks.frame(stack)].function]; }
  // The command, or else the names of the files.
  std::string title() const;

  std::vector<Source> sources;
  Table<Event> events;  // only those that have samples
  Table<Module> modules;
  Table<Function> functions;
  Table<Location> locations;
  Table<Thread> threads;
  StackTree stacks;  // of locations
  std::vector<Entry> entries;
  std::vector<Moment> moments;
  bool timed = true;  // every source has moments
  std::vector<perfdata::Notice> notices;
};

}  // namespace sonde::digest
