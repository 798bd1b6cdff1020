#include "sonde/replay/frames.h"

#include <algorithm>
#include <map>

#include "sonde/base/parallel.h"

namespace sonde::replay {

std::string Frames::display_name(std::string_view name) const {
  return demangle_ ? symbols::demangle(name) : std::string(name);
}

FunctionId Frames::function_at(symbols::Object& object, const symbols::Symbol* symbol, uint64_t offset, bool kernel) {
  const void* identity = symbol ? static_cast<const void*>(symbol) : &object;
  const auto [entry, added] = function_ids_.try_emplace({identity, symbol ? 0 : offset, kernel}, functions_.size());
  if (added)
    functions_.push_back({symbol ? display_name(symbol->name) : fmt::format("{:#x}", offset), &object, symbol,
                          static_cast<FrameId>(frames_.size())});
  return entry->second;
}

FrameId Frames::intern(symbols::Object& object, uint64_t offset, bool kernel, bool after_call) {
  const auto [entry, added] = frame_ids_.try_emplace({&object, offset, kernel | after_call << 1}, frames_.size());
  if (!added) return entry->second;
  const symbols::SymbolTable& table = object.symbols();
  const std::optional<uint64_t> address = object.address_of(offset);
  const FunctionId function = function_at(object, address ? table.find(*address) : nullptr, offset, kernel);
  frames_.push_back({&object, offset, address.value_or(offset), function, kernel, after_call});
  return entry->second;
}

symbols::SourceLocation Frames::location(FrameId id) {
  const Frame& frame = frames_[id];
  if (frame.expanded) return frame.where;
  symbols::DebugInfo* debug_info = frame.object->debug_info();
  return debug_info ? debug_info->location(frame.address - frame.after_call) : symbols::SourceLocation{};
}

// As in perf, a function that is inlined into two others counts as two.
FunctionId Frames::inlined_function(std::string_view name, const Frame& frame) {
  const auto [shown, is_new_name] = display_names_.try_emplace(name);
  if (is_new_name) shown->second = display_name(name);
  const auto [entry, added] = inlined_ids_.try_emplace({frame.function, shown->second}, functions_.size());
  if (added)
    functions_.push_back(
        {shown->second, frame.object, functions_[frame.function].symbol, static_cast<FrameId>(frames_.size()), true});
  return entry->second;
}

std::span<const FrameId> Frames::with_inlined(FrameId id) {
  const auto [entry, added] = expansions_.try_emplace(id, Expansion{static_cast<uint32_t>(expanded_.size()), 1});
  Expansion& expansion = entry->second;
  if (!added) return {expanded_.data() + expansion.begin, expansion.count};

  const Frame sampled = frames_[id];
  symbols::DebugInfo* debug_info = sampled.expanded ? nullptr : sampled.object->debug_info();
  const auto calls = debug_info ? debug_info->inlined_calls(sampled.address - sampled.after_call)
                                : std::vector<symbols::InlinedCall>();
  const auto append = [&](FunctionId function, symbols::SourceLocation where) {
    expanded_.push_back(frames_.size());
    Frame& frame = frames_.emplace_back(sampled);
    frame.function = function;
    frame.expanded = true;
    frame.where = where;
  };
  if (calls.empty()) {
    expanded_.push_back(id);
  } else {
    symbols::SourceLocation where = location(id);
    for (const symbols::InlinedCall& call : calls)
      append(inlined_function(call.function, sampled), std::exchange(where, call.call_site));
    append(sampled.function, where);
  }
  expansion.count = expanded_.size() - expansion.begin;
  return {expanded_.data() + expansion.begin, expansion.count};
}

void Frames::prefetch_debug_info(bool inlined_calls) {
  std::map<symbols::Object*, std::vector<uint64_t>> by_object;
  for (const Frame& frame : frames_) by_object[frame.object].push_back(frame.address - frame.after_call);
  std::vector<std::pair<symbols::Object*, std::vector<uint64_t>>> work(by_object.begin(), by_object.end());
  std::sort(work.begin(), work.end(), [](auto& a, auto& b) { return a.second.size() > b.second.size(); });
  parallel_for(work.size(), [&](size_t index) {
    symbols::DebugInfo* debug_info = work[index].first->debug_info();
    if (!debug_info) return;
    for (const uint64_t address : work[index].second) {
      debug_info->location(address);
      if (inlined_calls) debug_info->inlined_calls(address);
    }
  });
}

}  // namespace sonde::replay
