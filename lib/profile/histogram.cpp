#include "sonde/profile/histogram.h"

#include <algorithm>
#include <numeric>

#include "sonde/base/file.h"

namespace sonde::profile {

using replay::FrameId;

namespace {

constexpr uint32_t kNotYetSeen = UINT32_MAX, kFilteredOut = UINT32_MAX - 1;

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
    for (const Context& context : profile_.contexts()) {
      // A thread is shown under its last name; a process under that of its first thread.
      thread_names_[context.tid] = context.comm;
      thread_names_.try_emplace(context.pid, context.comm);
    }
  }

  void build() {
    order_chains(order_nodes());
    for (uint32_t index = 0; index + 1 < histogram_.chains_.size(); ++index) add(index);
    sort_rows();
  }

 private:
  struct FrameFacts {
    uint32_t frame_class = kNotYetSeen;
    uint32_t last_context_class = kNotYetSeen, last_row = 0;
  };
  struct Tally {
    uint64_t children = 0;
    uint32_t last_chain = kNotYetSeen;
    uint32_t outermost = 0, innermost = 0;  // in that chain
    uint32_t depth = 0;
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
    return facts.last_context_class == context_class ? facts.last_row : find_row(context, frame, facts);
  }

  uint32_t find_row(ContextId context, FrameId frame, FrameFacts& facts) {
    const uint32_t context_class = context_classes_[context];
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
      histogram_.spans_.emplace_back();
      tallies_.emplace_back();
    }
    return facts.last_row = entry->second;
  }

  // Returns each stack's place in depth-first order.
  std::vector<uint32_t> order_nodes() {
    const StackTable& stacks = profile_.stacks();
    std::vector<uint32_t> sizes(stacks.size(), 1), places(stacks.size(), kRoot);
    for (StackId stack = stacks.size() - 1; stack > 0; --stack) sizes[stacks.parent(stack)] += sizes[stack];
    std::vector<FrameId> functions(frames_.size());
    for (FrameId frame = 0; frame < frames_.size(); ++frame) functions[frame] = frames_.function_of(frame).first_frame;
    histogram_.nodes_.resize(stacks.size());
    // From here on, the entry of a node that has been placed is where its next child goes.
    histogram_.nodes_[kRoot].end = std::exchange(sizes[kEmptyStack], kRoot + 1);
    for (StackId stack = 1; stack < stacks.size(); ++stack) {
      const uint32_t place = places[stack] = sizes[stacks.parent(stack)];
      const uint32_t end = sizes[stacks.parent(stack)] += std::exchange(sizes[stack], place + 1);
      histogram_.nodes_[place] = {places[stacks.parent(stack)], end, stacks.frame(stack),
                                  functions[stacks.frame(stack)]};
    }
    return places;
  }

  uint32_t context_class_of(ContextId id) {
    if (context_classes_[id] != kNotYetSeen) return context_classes_[id];
    const Context& context = profile_.contexts()[id];
    const bool admitted = options_.filter.admits_thread(context.pid, context.tid, profile_.replay().comm(context.comm));
    return context_classes_[id] = admitted ? class_of(false, context, 0) : kFilteredOut;
  }

  void order_chains(const std::vector<uint32_t>& places) {
    std::vector<std::pair<uint64_t, uint32_t>> order;
    for (uint32_t index = 0; index < profile_.buckets().size(); ++index) {
      const Bucket& bucket = profile_.buckets()[index];
      if (profile_.contexts()[bucket.context].event != options_.event) continue;
      histogram_.total_.period += bucket.period;
      histogram_.total_.samples += bucket.samples;
      if (const uint64_t context_class = context_class_of(bucket.context); context_class != kFilteredOut)
        order.emplace_back(context_class << 32 | places[bucket.stack], index);
    }
    std::sort(order.begin(), order.end());
    Totals before;
    histogram_.chains_.reserve(order.size() + 1);
    for (const auto& [key, index] : order) {
      histogram_.chains_.push_back({static_cast<uint32_t>(key), index, before});
      before = {before.period + profile_.buckets()[index].period, before.samples + profile_.buckets()[index].samples};
    }
    histogram_.chains_.push_back({kRoot, 0, before});
  }

  void add_to_spans(uint32_t row, const Span& chain) {
    std::vector<Span>& spans = histogram_.spans_[row];
    if (!spans.empty() && spans.back().end == chain.begin && spans.back().outermost == chain.outermost &&
        spans.back().innermost == chain.innermost)
      ++spans.back().end;
    else
      spans.push_back(chain);
  }

  void add(uint32_t index) {
    const uint32_t leaf = histogram_.chains_[index].node;
    const Bucket& bucket = profile_.buckets()[histogram_.chains_[index].bucket];
    const uint32_t own_row = row_of(bucket.context, bucket.leaf);
    if (own_row != kFilteredOut) {
      histogram_.rows_[own_row].self += bucket.period;
      histogram_.rows_[own_row].samples += bucket.samples;
      tallies_[own_row].children += bucket.period;
      if (leaf != kRoot) add_to_spans(own_row, {index, index + 1, kRoot, leaf});
    }
    if (!options_.children) return;
    callers_.clear();
    for (uint32_t node = leaf, depth = 0; node != kRoot; node = histogram_.nodes_[node].parent, ++depth) {
      const uint32_t row = row_of(bucket.context, histogram_.nodes_[node].frame);
      if (row == own_row || row == kFilteredOut) continue;
      Tally& tally = tallies_[row];
      tally.depth = std::max(tally.depth, depth);
      tally.outermost = node;
      if (std::exchange(tally.last_chain, index) == index) continue;  // recursion counts once
      tally.innermost = node;
      tally.children += bucket.period;
      callers_.push_back(row);
    }
    for (const uint32_t row : callers_)
      add_to_spans(row, {index, index + 1, tallies_[row].outermost, tallies_[row].innermost});
  }

  void sort_rows() {
    std::vector<Row> rows = std::exchange(histogram_.rows_, {});
    auto spans = std::exchange(histogram_.spans_, {});
    std::vector<uint32_t> order(rows.size());
    std::iota(order.begin(), order.end(), 0);
    // Of rows with equal Children, callers come first.
    std::stable_sort(order.begin(), order.end(), [&](uint32_t a, uint32_t b) {
      return std::tie(tallies_[b].children, tallies_[b].depth, rows[b].self, rows[a].cells) <
             std::tie(tallies_[a].children, tallies_[a].depth, rows[a].self, rows[b].cells);
    });
    for (const uint32_t index : order) {
      histogram_.rows_.emplace_back(std::move(rows[index])).children = tallies_[index].children;
      histogram_.spans_.push_back(std::move(spans[index]));
    }
  }

  Histogram& histogram_;
  const Profile& profile_;
  replay::Frames& frames_;
  const HistogramOptions& options_;
  std::vector<uint32_t> context_classes_;
  std::vector<FrameFacts> frame_facts_;
  std::vector<uint32_t> callers_;  // the rows of one chain
  std::vector<Tally> tallies_;     // by row
  absl::flat_hash_map<int32_t, replay::CommId> thread_names_;
  absl::flat_hash_map<std::string, uint32_t> classes_;
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, uint32_t> row_ids_;
};

Histogram::Histogram(const Profile& profile, HistogramOptions options)
    : profile_(profile), options_(std::move(options)) {
  Builder(*this).build();
}

}  // namespace sonde::profile
