#include "row_classes.h"

#include <algorithm>
#include <tuple>

#include "sonde/base/file.h"

namespace sonde::profile {
namespace {

bool is_frame_key(SortKey key) {
  return key == SortKey::kObject || key == SortKey::kSymbol || key == SortKey::kSourceLine ||
         key == SortKey::kSourceFile;
}

}  // namespace

RowClasses::RowClasses(const Profile& profile, const HistogramOptions& options, std::deque<std::string>& texts)
    : profile_(profile),
      frames_(profile.frames()),
      options_(options),
      has_source_key_(has_key(SortKey::kSourceLine) || has_key(SortKey::kSourceFile)),
      texts_(texts) {
  if (has_source_key_ && profile.options().debug_info == ProfileOptions::Reading::kNothing)
    frames_.prefetch_debug_info(false);
  if (profile.sources().size() > 1) find_namesakes();
  for (const Context& context : profile.contexts()) {
    // A thread is shown under its last name; a process under that of its first thread.
    thread_names_[context.tid] = context.comm;
    thread_names_.try_emplace(context.pid, context.comm);
  }
  context_classes_.resize(profile.contexts().size());
  for (ContextId id = 0; id < context_classes_.size(); ++id) context_classes_[id] = classify_context(id);
  frame_classes_.resize(frames_.size());
  for (replay::FrameId id = 0; id < frame_classes_.size(); ++id) frame_classes_[id] = classify_frame(id);
}

// Other builds, objects without a build id and text all bring functions of their own. Two of one name in one build
// stay apart all the same.
void RowClasses::find_namesakes() {
  absl::flat_hash_map<std::tuple<std::string_view, std::string_view, replay::FrameKind>, replay::FunctionId> firsts;
  namesakes_.resize(frames_.function_count());
  for (replay::FunctionId id = 0; id < namesakes_.size(); ++id) {
    const replay::Function& function = frames_.function(id);
    const symbols::Object& object = *function.object;
    const replay::FunctionId first =
        firsts.try_emplace({function.name, object.name(), function.kind}, id).first->second;
    const symbols::Object& other = *frames_.function(first).object;
    const bool same_build = &object == &other || (!object.build_id().empty() && object.build_id() == other.build_id() &&
                                                  object.path() == other.path());
    namesakes_[id] = same_build ? id : first;
  }
}

bool RowClasses::has_key(SortKey key) const {
  return std::find(options_.keys.begin(), options_.keys.end(), key) != options_.keys.end();
}

std::string_view RowClasses::keep(std::string text) {
  if (const auto known = kept_.find(text); known != kept_.end()) return *known;
  texts_.push_back(std::move(text));
  kept_.insert(texts_.back());
  return texts_.back();
}

std::string RowClasses::source_cell(SortKey key, replay::FrameId frame) const {
  const symbols::SourceLocation where = frames_.location(frame);
  const std::string_view file = options_.full_source_paths ? where.file : base_name(where.file);
  if (key == SortKey::kSourceFile) return where.file.empty() ? "??" : std::string(file);
  if (!where.file.empty()) return fmt::format("{}:{}", file, where.line);
  const symbols::Symbol* symbol = frames_.symbol_at(frame);
  if (!symbol) return "??:0";
  return fmt::format("{}+{}", frames_.function_of(frame).name, frames_[frame].address - symbol->address);
}

// A tracepoint's fields are what is left after all of them.
std::string_view RowClasses::detail(SortKey key, const Context& context) const {
  std::string_view rest = profile_.text(context.payload);
  for (const SortKey kept : profile_.options().shaping.details) {
    const std::string_view cell = take_until(rest, '\0');
    if (kept == key) return cell;
  }
  return rest;
}

std::string_view RowClasses::cell(SortKey key, ContextId id, replay::FrameId frame) {
  const Context& context = profile_.contexts()[id];
  const auto thread = [&](int32_t tid) { return keep(fmt::format("{:7}:{}", tid, profile_.text(thread_names_[tid]))); };
  switch (key) {
    case SortKey::kComm:
      return profile_.text(context.comm);
    case SortKey::kPid:
    case SortKey::kTid:
      return thread(context.tid);
    case SortKey::kTgid:
      return thread(context.pid);
    case SortKey::kCpu:
      return context.cpu < 0 ? "-001" : keep(fmt::format("{:03}", context.cpu));
    case SortKey::kObject:
      return frames_[frame].object->name();
    case SortKey::kSymbol:
      return frames_.function_of(frame).name;
    case SortKey::kSourceLine:
    case SortKey::kSourceFile:
      return keep(source_cell(key, frame));
    default:
      return detail(key, context);
  }
}

std::string RowClasses::identity(bool of_frame, ContextId context, replay::FrameId frame) {
  std::string text;
  for (const SortKey key : options_.keys) {
    if (is_frame_key(key) != of_frame) continue;
    // Functions of one name stay apart, as in perf.
    if (key == SortKey::kSymbol)
      text += std::to_string(function_of(frame));
    else
      text += cell(key, context, frame);
    text += '\0';
  }
  return text;
}

uint32_t RowClasses::classify_context(ContextId id) {
  const Context& context = profile_.contexts()[id];
  if (context.event != options_.event ||
      !options_.filter.admits_thread(context.pid, context.tid, profile_.text(context.comm)))
    return kFilteredOut;
  if (options_.needs_parent && detail(SortKey::kParent, context) == kNoParent) return kFilteredOut;
  return context_identities_.try_emplace(identity(false, id, 0), context_identities_.size()).first->second;
}

uint32_t RowClasses::classify_frame(replay::FrameId id) {
  if (options_.filter.selects_functions() && !options_.filter.admits_function(frames_.function_of(id)))
    return kFilteredOut;
  // A function is in one object, so in the usual report it is a class by itself.
  if (!has_source_key_ && has_key(SortKey::kSymbol)) return function_of(id);
  return frame_identities_.try_emplace(identity(true, 0, id), frame_identities_.size()).first->second;
}

}  // namespace sonde::profile
