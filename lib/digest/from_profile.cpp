// Digest::add: turns a profile's frame ids into names.
#include <algorithm>

#include "sonde/base/text.h"
#include "sonde/digest/digest.h"

namespace sonde::digest {
namespace {

constexpr uint32_t kUnmapped = UINT32_MAX;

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
    std::vector<uint32_t> events(profile_.totals().size()), threads(profile_.contexts().size(), kUnmapped);
    for (uint32_t event = 0; event < events.size(); ++event)
      if (profile_.totals()[event].samples || profile_.totals()[event].period)
        events[event] = digest_.events.intern(profile_.events()[event]);
    const uint32_t source = digest_.sources.size() - 1;
    const StackId offset =
        digest_.stacks.append(profile_.stacks(), [&](replay::FrameId id) { return location_of(id); });
    digest_.entries.reserve(digest_.entries.size() + profile_.buckets().size());
    for (const profile::Bucket& bucket : profile_.buckets()) {
      if (wanted && !wanted(bucket)) continue;
      const profile::Context& context = profile_.contexts()[bucket.context];
      uint32_t& thread = threads[bucket.context];
      if (thread == kUnmapped)
        thread = digest_.threads.intern({source, context.pid, context.tid, profile_.text(context.comm)});
      const StackId stack = bucket.stack == profile::kEmptyStack ? lone_leaf(bucket.leaf) : bucket.stack + offset;
      digest_.entries.push_back({events[context.event], thread, stack, bucket.period, bucket.samples});
    }
  }

  void add_moments(uint32_t first_entry) {
    if (profile_.moments().empty()) digest_.timed &= profile_.buckets().empty();
    for (const profile::Moment& moment : profile_.moments())
      digest_.moments.push_back({moment.time, moment.period, first_entry + moment.bucket});
  }

 private:
  StackId lone_leaf(replay::FrameId leaf) {
    StackId& stack = lone_leaves_[leaf];
    if (stack != profile::kEmptyStack) return stack;
    stack = digest_.stacks.add(stack, location_of(leaf));
    return stack;
  }

  uint32_t location_of(replay::FrameId id) {
    if (id >= locations_.size()) locations_.resize(frames_.size(), kUnmapped);
    if (locations_[id] != kUnmapped) return locations_[id];
    symbols::SourceLocation where;
    // Where inlined frames are left out, the line that belongs with the name is that of the outermost call.
    if (detailed_) where = profile_.options().inlined ? frames_.location(id) : frames_.outer_location(id);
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
    named.kind = function.inlined() ? CodeKind::kInlined
                 : frame.kernel     ? CodeKind::kKernel
                 : jit              ? CodeKind::kJit
                                    : CodeKind::kUser;
    named.resolved = function.resolved();
    named.file = file;
    if (!named.resolved)
      named.name = jit ? "[JIT]" : object.name().starts_with('[') ? object.name() : '[' + object.name() + ']';
    if (function.symbol && !function.inlined()) named.mangled = function.symbol->name;
    return digest_.functions.intern(std::move(named));
  }

  Digest& digest_;
  const profile::Profile& profile_;
  const replay::Frames& frames_;
  bool detailed_;
  absl::flat_hash_map<replay::FrameId, StackId> lone_leaves_;
  std::vector<uint32_t> locations_;
};

}  // namespace

void Digest::add(const profile::Profile& profile, std::string name,
                 const std::function<bool(const profile::Bucket&)>& wanted) {
  sources.push_back(profile.sources().at(0));
  sources.back().name = std::move(name);
  const uint32_t first_entry = entries.size();
  ProfileImporter importer(*this, profile);
  importer.add_entries(wanted);
  if (wanted)
    timed = false;
  else
    importer.add_moments(first_entry);
}

}  // namespace sonde::digest
