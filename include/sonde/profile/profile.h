// The one store of counted stacks. Every table, tree, picture and export is derived from this. It has its own names, so
// it outlasts its recordings, and profiles of other builds and machines, or of folded text, merge into one.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "sonde/base/notice.h"
#include "sonde/base/result.h"
#include "sonde/profile/event.h"
#include "sonde/profile/shaping.h"
#include "sonde/profile/stack_table.h"

namespace sonde::profile {

// What a profile tells apart. The less, the smaller and quicker it is.
struct ProfileOptions {
  bool stacks = true;
  bool inlined = false;          // put inlined frames in the stacks
  bool leaf_addresses = false;   // otherwise a leaf may be any frame of its function
  bool stack_addresses = false;  // otherwise each frame of a stack is its Function::first_frame
  bool cpus = false;             // otherwise Context::cpu is -1
  bool threads = true;           // otherwise Context::pid and tid are -1
  bool payloads = false;         // otherwise Context::payload is empty
  bool labels = false;           // Context::payload has a pprof sample's: each key and value, with a NUL after it
  bool timeline = false;         // keep each sample's time, which costs memory by the sample
  bool group_unnamed = false;    // otherwise each address that has no symbol is a function of its own

  // What is read at once of each frame's debug information, so that the notices can say what could not be.
  enum class Reading : uint8_t { kNothing, kLines, kLinesAndCalls };
  Reading debug_info = Reading::kNothing;
  Shaping shaping;
};

// A recording, or a file of text.
struct Source {
  std::string name, host, command;
  uint64_t start_wall_nanos = 0, duration_nanos = 0;  // 0 where unknown
  std::string symfs;                                  // the folder that stands for its root, if any
  std::shared_ptr<const void> files;                  // keeps that folder, where it is an unpacked bundle
};

using ContextId = uint32_t;
using TextId = uint32_t;
constexpr TextId kNoText = 0;

struct Context {
  uint32_t event = 0;
  int32_t pid = -1, tid = -1, cpu = -1;
  TextId comm = kNoText;     // empty for folded text
  TextId payload = kNoText;  // a tracepoint's printed fields, after Shaping::details
  uint32_t source = 0;

  bool operator==(const Context&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Context& c) {
    return Hash::combine(std::move(hash), c.event, c.pid, c.tid, c.cpu, c.comm, c.payload, c.source);
  }
};

// Samples that are alike in all that the options keep. Two buckets may be alike too.
struct Bucket {
  ContextId context;
  replay::FrameId leaf;              // the sampled address, in its real function; gets the Self
  StackId stack;                     // ends with the leaf; kEmptyStack where there is none
  uint64_t period = 0, samples = 0;  // `samples` is 0 for folded text, which does not say
};

// The same for buckets that are alike.
constexpr uint64_t hash_of(const Bucket& bucket) {
  return extend_hash(extend_hash(0, uint64_t{bucket.context} << 32 | bucket.leaf), bucket.stack);
}

struct Moment {
  uint64_t time;  // from the start of its source
  uint64_t period;
  uint32_t bucket;
};

struct Totals {
  uint64_t period = 0, samples = 0;

  Totals& operator+=(const Totals& more) {
    period += more.period;
    samples += more.samples;
    return *this;
  }
  bool operator==(const Totals&) const = default;
};

class Profile {
 public:
  explicit Profile(const ProfileOptions& options = {}, bool demangle = true);
  Profile(Profile&&) = default;
  Profile& operator=(Profile&&) = default;

  const ProfileOptions& options() const { return options_; }
  const std::vector<Source>& sources() const { return sources_; }
  // Those of its recording, under the same numbers. After a merge, only those that have samples.
  const std::vector<Event>& events() const { return events_; }
  const std::vector<Totals>& totals() const { return totals_; }  // by event
  const replay::Frames& frames() const { return frames_; }
  const StackTable& stacks() const { return stacks_; }
  const std::vector<Context>& contexts() const { return contexts_; }
  const std::vector<Bucket>& buckets() const { return buckets_; }
  const std::string& text(TextId id) const { return texts_[id]; }
  // Empty unless every sample has its time.
  const std::vector<Moment>& moments() const { return moments_; }
  // All that makes it less than whole.
  const std::vector<Notice>& notices() const { return notices_; }

  const Context& context_of(const Bucket& bucket) const { return contexts_[bucket.context]; }
  // The first that has samples, or 0.
  uint32_t first_sampled_event() const;
  // Fails, naming the events that there are.
  Result<uint32_t> find_event(std::string_view name) const;
  // The same for each, without repeats.
  Result<std::vector<uint32_t>> find_events(const std::vector<std::string>& names) const;
  // The command, or else the names of the files.
  std::string title() const;

  // Adds all of `other`. Events merge by Event::key(), and threads stay with their sources.
  void merge(Profile other);
  // Replaces the sources with those of `names`, and drops the moments. `new_sources` has the new one for each old one.
  void unite_sources(const std::vector<uint32_t>& new_sources, const std::vector<std::string>& names);
  // Drops the buckets and moments of every other event. These are numbered from 0, in this order.
  void keep_only(const std::vector<uint32_t>& events);
  // A hybrid CPU has an event for each type of core. This makes one of each such set.
  void unite_core_types();
  // Multiplies the event's weights, which then go by another name.
  void rescale(uint32_t event, uint64_t factor, std::string name);
  // Gives each bucket without a stack one of just its leaf, for views that show nothing but stacks.
  void stack_lone_leaves();

  // For those that make profiles.
  uint32_t add_source(Source source);
  uint32_t add_event(Event event);
  TextId intern_text(std::string_view text);
  ContextId intern_context(const Context& context);
  replay::Frames& frames() { return frames_; }
  StackTable& stacks() { return stacks_; }
  std::vector<Notice>& notices() { return notices_; }
  void add_bucket(const Bucket& bucket);
  void set_buckets(std::vector<Bucket> buckets, std::vector<Moment> moments);

 private:
  std::vector<uint32_t> merge_events(const Profile& other);

  ProfileOptions options_;
  std::vector<Source> sources_;
  std::vector<Event> events_;
  std::vector<Totals> totals_;
  replay::Frames frames_;
  StackTable stacks_;
  std::vector<Context> contexts_;
  absl::flat_hash_map<Context, ContextId> context_ids_;
  std::vector<Bucket> buckets_;
  std::vector<Moment> moments_;
  std::deque<std::string> texts_;
  absl::flat_hash_map<std::string_view, TextId> text_ids_;
  std::vector<Notice> notices_;
};

}  // namespace sonde::profile
