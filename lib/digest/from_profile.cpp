// Digest::add: turns a profile's frame ids into names.
#include <algorithm>

#include "sonde/base/text.h"
#include "sonde/digest/digest.h"

namespace sonde::digest {
namespace {

constexpr uint32_t kUnmapped = UINT32_MAX;

Event::Unit unit_of(const replay::Replay& replay, uint32_t event) {
  if (replay.options().wall_clock) return Event::Unit::kWallNanos;
  if (replay.event_name(event).starts_with(replay::kOffCpuEvent)) return Event::Unit::kOffCpuNanos;
  const perf_event_attr& attr = replay.metadata().events[event].attr;
  const bool clock = attr.config == PERF_COUNT_SW_CPU_CLOCK || attr.config == PERF_COUNT_SW_TASK_CLOCK;
  return attr.type == PERF_TYPE_SOFTWARE && clock ? Event::Unit::kCpuNanos : Event::Unit::kCount;
}

// The recorded command, where "--" tells it from the recorder's own options.
std::string command_of(const perfdata::Metadata& metadata) {
  const auto& words = metadata.command_line;
  const auto separator = std::find(words.begin(), words.end(), "--");
  std::vector<std::string> command(separator == words.end() ? words.begin() : separator + 1, words.end());
  if (!command.empty()) command[0] = std::string(base_name(command[0]));
  return join(command, " ");
}

class ProfileImporter {
 public:
  ProfileImporter(Digest& digest, const profile::Profile& profile)
      : digest_(digest),
        profile_(profile),
        frames_(profile.frames()),
        detailed_(profile.options().leaf_addresses && profile.options().stack_addresses) {
    if (detailed_) frames_.prefetch_debug_info(true);
  }

  void add_entries(const std::function<bool(const profile::Bucket&)>& wanted) {
    const replay::Replay& replay = profile_.replay();
    std::vector<uint32_t> events(profile_.totals().size()), threads(profile_.contexts().size(), kUnmapped);
    for (uint32_t event = 0; event < events.size(); ++event)
      if (profile_.totals()[event].samples || profile_.totals()[event].period)
        events[event] = digest_.events.intern({replay.event_name(event), unit_of(replay, event)});
    const uint32_t source = digest_.sources.size() - 1;
    const StackId offset =
        digest_.stacks.append(profile_.stacks(), [&](replay::FrameId id) { return location_of(id); });
    digest_.entries.reserve(digest_.entries.size() + profile_.buckets().size());
    for (const profile::Bucket& bucket : profile_.buckets()) {
      if (wanted && !wanted(bucket)) continue;
      const profile::Context& context = profile_.contexts()[bucket.context];
      uint32_t& thread = threads[bucket.context];
      if (thread == kUnmapped)
        thread = digest_.threads.intern({source, context.pid, context.tid, replay.comm(context.comm)});
      const StackId stack = bucket.stack == profile::kEmptyStack ? lone_leaf(bucket.leaf) : bucket.stack + offset;
      digest_.entries.push_back({events[context.event], thread, stack, bucket.period, bucket.samples});
    }
  }

  void add_moments(uint32_t first_entry) {
    const perfdata::Metadata& metadata = profile_.replay().metadata();
    uint64_t first = UINT64_MAX, last = 0;
    const bool any_interval =
        std::any_of(digest_.events.begin(), digest_.events.end(), std::mem_fn(&Event::has_intervals));
    for (const profile::TimedSample& sample : profile_.timeline()) {
      const bool interval =
          any_interval && digest_.events[digest_.entries[first_entry + sample.bucket].event].has_intervals();
      first = std::min(first, sample.time - (interval ? std::min(sample.period, sample.time) : 0));
      last = std::max(last, sample.time);
    }
    if (last == 0) {
      digest_.timed &= profile_.buckets().empty();
      first = metadata.first_sample_time;
      last = std::max(first, metadata.last_sample_time);
    } else {
      digest_.moments.reserve(digest_.moments.size() + profile_.timeline().size());
      for (const profile::TimedSample& sample : profile_.timeline())
        digest_.moments.push_back({sample.time - first, sample.period, first_entry + sample.bucket});
    }
    Source& source = digest_.sources.back();
    source.duration_nanos = last - first;
    if (metadata.clock && first)
      source.start_wall_nanos = metadata.clock->wall_nanos + first - metadata.clock->clock_nanos;
  }

 private:
  StackId lone_leaf(replay::FrameId leaf) {
    StackId& stack = lone_leaves_[leaf];
    if (stack != profile::kEmptyStack) return stack;
    const bool expands = profile_.options().inlined && profile_.options().leaf_addresses;
    const auto calls = expands ? frames_.with_inlined(leaf) : std::span<const replay::FrameId>(&leaf, 1);
    for (const replay::FrameId frame : std::vector(calls.rbegin(), calls.rend()))
      stack = digest_.stacks.add(stack, location_of(frame));
    return stack;
  }

  uint32_t location_of(replay::FrameId id) {
    if (id >= locations_.size()) locations_.resize(frames_.size(), kUnmapped);
    if (locations_[id] != kUnmapped) return locations_[id];
    symbols::SourceLocation where;
    // Where inlined frames are left out, the line that belongs with the name is that of the outermost call.
    if (detailed_) where = frames_.location(profile_.options().inlined ? id : frames_.with_inlined(id).back());
    const replay::Frame frame = frames_[id];
    const uint64_t address = detailed_ && frame.offset ? frame.offset - frame.after_call : 0;
    return locations_[id] = digest_.locations.intern({function_of(frame, where.file), where.line, address});
  }

  uint32_t function_of(const replay::Frame& frame, std::string_view file) {
    const replay::Function& function = frames_.function(frame.function);
    const symbols::Object& object = *frame.object;
    const bool is_file = object.kind() == symbols::ObjectKind::kFile || object.kind() == symbols::ObjectKind::kVdso;
    const bool jit = object.kind() == symbols::ObjectKind::kJit;
    Function named{function.name};
    named.module = digest_.modules.intern({object.name(), object.path(), to_hex(object.build_id()), is_file});
    named.kind = function.inlined ? CodeKind::kInlined
                 : frame.kernel   ? CodeKind::kKernel
                 : jit            ? CodeKind::kJit
                                  : CodeKind::kUser;
    named.resolved = function.resolved();
    named.file = file;
    if (!named.resolved)
      named.name = jit ? "[JIT]" : object.name().starts_with('[') ? object.name() : '[' + object.name() + ']';
    if (function.symbol && !function.inlined) named.mangled = function.symbol->name;
    return digest_.functions.intern(std::move(named));
  }

  Digest& digest_;
  const profile::Profile& profile_;
  replay::Frames& frames_;
  bool detailed_;
  absl::flat_hash_map<replay::FrameId, StackId> lone_leaves_;
  std::vector<uint32_t> locations_;
};

}  // namespace

void Digest::add(const profile::Profile& profile, std::string name,
                 const std::function<bool(const profile::Bucket&)>& wanted) {
  const perfdata::Metadata& metadata = profile.replay().metadata();
  sources.push_back({std::move(name), metadata.hostname, command_of(metadata)});
  const uint32_t first_entry = entries.size();
  ProfileImporter importer(*this, profile);
  importer.add_entries(wanted);
  if (wanted)
    timed = false;
  else
    importer.add_moments(first_entry);
}

}  // namespace sonde::digest
