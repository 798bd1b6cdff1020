#include "sonde/profile/histogram.h"

#include <algorithm>
#include <numeric>

#include "sonde/base/file.h"

namespace sonde::profile {

using replay::FrameId;

namespace {

constexpr uint32_t kNotYetSeen = UINT32_MAX, kFilteredOut = UINT32_MAX - 1;
constexpr size_t kDeepestChain = 8192;  // keeps positions in 16 bits, and recursion within a thread's stack

bool is_frame_key(SortKey key) {
  return key == SortKey::kObject || key == SortKey::kSymbol || key == SortKey::kSourceLine ||
         key == SortKey::kSourceFile;
}

}  // namespace

// Contexts whose cells are the same form a class, and so do frames. A row is a pair of classes.
class Histogram::Builder {
 public:
  explicit Builder(Histogram& histogram)
      : histogram_(histogram),
        profile_(histogram.profile_),
        frames_(profile_.frames()),
        options_(histogram.options_),
        context_classes_(profile_.contexts().size(), kNotYetSeen),
        frame_facts_(frames_.size()) {
    if (has_key(SortKey::kSourceLine) || has_key(SortKey::kSourceFile)) frames_.prefetch_debug_info(false);
    for (FrameId frame = 0; frame < frames_.size(); ++frame)
      frame_facts_[frame].function = frames_.function_of(frame).first_frame;
    for (const Context& context : profile_.contexts()) {
      // A thread is shown under its last name; a process under that of its first thread.
      thread_names_[context.tid] = context.comm;
      thread_names_.try_emplace(context.pid, context.comm);
    }
  }

  void build() {
    for (uint32_t index = 0; index < profile_.buckets().size(); ++index) {
      histogram_.chain_starts_.push_back(histogram_.chains_.size());
      if (profile_.contexts()[profile_.buckets()[index].context].event == options_.event) add(index);
    }
    histogram_.chain_starts_.push_back(histogram_.chains_.size());
    sort_rows();
  }

 private:
  struct FrameFacts {
    FrameId function = 0;
    uint32_t frame_class = kNotYetSeen;
    uint32_t last_context_class = kNotYetSeen, last_row = 0;
  };
  struct Tally {
    uint64_t children = 0;
    uint32_t last_bucket = kNotYetSeen;
    uint16_t depth = 0;
  };

  bool has_key(SortKey key) const {
    return std::find(options_.keys.begin(), options_.keys.end(), key) != options_.keys.end();
  }

  std::string cell(SortKey key, const Context& context, FrameId frame) {
    const replay::Replay& replay = profile_.replay();
    switch (key) {
      case SortKey::kComm:
        return replay.comm(context.comm);
      case SortKey::kPid:
      case SortKey::kTid:
        return fmt::format("{:7}:{}", context.tid, replay.comm(thread_names_[context.tid]));
      case SortKey::kTgid:
        return fmt::format("{:7}:{}", context.pid, replay.comm(thread_names_[context.pid]));
      case SortKey::kCpu:
        return context.cpu < 0 ? "-001" : fmt::format("{:03}", context.cpu);
      case SortKey::kTrace:
        return std::string(profile_.payload(context.payload));
      case SortKey::kObject:
        return frames_[frame].object->name();
      case SortKey::kSymbol:
        return frames_.function_of(frame).name;
      default:
        break;
    }
    const symbols::SourceLocation where = frames_.location(frame);
    if (key == SortKey::kSourceFile) return where.file.empty() ? "??" : std::string(base_name(where.file));
    if (!where.file.empty()) return fmt::format("{}:{}", base_name(where.file), where.line);
    const replay::Function& function = frames_.function_of(frame);
    return function.symbol ? fmt::format("{}+{}", function.name, frames_[frame].address - function.symbol->address)
                           : "??:0";
  }

  uint32_t class_of(bool of_frame, const Context& context, FrameId frame) {
    std::string identity(1, of_frame);
    for (const SortKey key : options_.keys) {
      if (is_frame_key(key) != of_frame) continue;
      // Functions of one name stay apart, as in perf.
      identity += key == SortKey::kSymbol ? std::to_string(frames_[frame].function) : cell(key, context, frame);
      identity += '\0';
    }
    return classes_.try_emplace(identity, classes_.size()).first->second;
  }

  uint32_t row_of(ContextId context, FrameId frame) {
    const uint32_t context_class = context_classes_[context];
    FrameFacts& facts = frame_facts_[frame];
    if (facts.last_context_class == context_class) return facts.last_row;
    const Context& thread = profile_.contexts()[context];
    if (facts.frame_class == kNotYetSeen)
      facts.frame_class =
          options_.filter.admits_function(frames_.function_of(frame)) ? class_of(true, thread, frame) : kFilteredOut;
    facts.last_context_class = context_class;
    if (facts.frame_class == kFilteredOut) return facts.last_row = kFilteredOut;

    const auto [entry, added] = row_ids_.try_emplace({context_class, facts.frame_class}, histogram_.rows_.size());
    if (added) {
      Row& row = histogram_.rows_.emplace_back(Row{{}, context, frame});
      for (const SortKey key : options_.keys) row.cells.push_back(cell(key, thread, frame));
      histogram_.members_.emplace_back();
      tallies_.emplace_back();
    }
    return facts.last_row = entry->second;
  }

  void add(uint32_t index) {
    const Bucket& bucket = profile_.buckets()[index];
    histogram_.total_.period += bucket.period;
    histogram_.total_.samples += bucket.samples;
    const Context& context = profile_.contexts()[bucket.context];
    uint32_t& context_class = context_classes_[bucket.context];
    if (context_class == kNotYetSeen) {
      const bool admitted =
          options_.filter.admits_thread(context.pid, context.tid, profile_.replay().comm(context.comm));
      context_class = admitted ? class_of(false, context, 0) : kFilteredOut;
    }
    if (context_class == kFilteredOut) return;

    const uint32_t own_row = row_of(bucket.context, bucket.leaf);
    if (own_row != kFilteredOut) {
      histogram_.rows_[own_row].self += bucket.period;
      histogram_.rows_[own_row].samples += bucket.samples;
      tallies_[own_row].children += bucket.period;
      histogram_.members_[own_row].push_back({index, kWholeChain, 0});
    }
    const StackTable& stacks = profile_.stacks();
    uint16_t position = 0;
    for (StackId node = bucket.stack; node != kEmptyStack && position < kDeepestChain;
         node = stacks.parent(node), ++position) {
      histogram_.chains_.push_back(frame_facts_[stacks.frame(node)].function);
      if (!options_.children) continue;
      const uint32_t row = row_of(bucket.context, stacks.frame(node));
      if (row == own_row || row == kFilteredOut) continue;
      Tally& tally = tallies_[row];
      tally.depth = std::max(tally.depth, position);
      // Recursion counts once.
      if (std::exchange(tally.last_bucket, index) == index) {
        histogram_.members_[row].back().outermost = position;
      } else {
        tally.children += bucket.period;
        histogram_.members_[row].push_back({index, position, position});
      }
    }
  }

  void sort_rows() {
    std::vector<Row> rows = std::exchange(histogram_.rows_, {});
    auto members = std::exchange(histogram_.members_, {});
    std::vector<uint32_t> order(rows.size());
    std::iota(order.begin(), order.end(), 0);
    // Of rows with equal Children, callers come first.
    std::stable_sort(order.begin(), order.end(), [&](uint32_t a, uint32_t b) {
      return std::tie(tallies_[b].children, tallies_[b].depth, rows[b].self, rows[a].cells) <
             std::tie(tallies_[a].children, tallies_[a].depth, rows[a].self, rows[b].cells);
    });
    for (const uint32_t index : order) {
      histogram_.rows_.emplace_back(std::move(rows[index])).children = tallies_[index].children;
      histogram_.members_.push_back(std::move(members[index]));
    }
  }

  Histogram& histogram_;
  const Profile& profile_;
  replay::Frames& frames_;
  const HistogramOptions& options_;
  std::vector<uint32_t> context_classes_;
  std::vector<FrameFacts> frame_facts_;
  std::vector<Tally> tallies_;  // by row
  absl::flat_hash_map<int32_t, replay::CommId> thread_names_;
  absl::flat_hash_map<std::string, uint32_t> classes_;
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, uint32_t> row_ids_;
};

Histogram::Histogram(const Profile& profile, HistogramOptions options)
    : profile_(profile), options_(std::move(options)) {
  Builder(*this).build();
}

}  // namespace sonde::profile
