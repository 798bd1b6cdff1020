#include "sample_shaper.h"

#include <algorithm>

namespace sonde::profile {
namespace {

std::string time_cell(uint64_t time, const Shaping& shaping) {
  time -= time % shaping.time_quantum;
  if (shaping.nanoseconds) return fmt::format("{}.{:09}", time / kNanosPerSecond, time % kNanosPerSecond);
  return fmt::format("{}.{:06}", time / kNanosPerSecond, time % kNanosPerSecond / kNanosPerMicro);
}

}  // namespace

const SampleShaper::Known& SampleShaper::known(const replay::Place& place, const replay::BatchReader& reader) {
  const auto [entry, added] = known_.try_emplace(place.key);
  Known& facts = entry->second;
  if (!added) return facts;
  const symbols::Symbol* symbol = replay::code_at(place).symbol;
  facts.has_name = symbol != nullptr;
  const uint64_t offset = place.object->shown_offset(place.offset);
  facts.name =
      symbol ? replay::display_name(symbol->name, reader.options().search.demangle) : fmt::format("{:#018x}", offset);
  facts.cell = (place.kernel ? "[k] " : "[.] ") + facts.name;
  facts.is_parent = symbol && shaping_.parent && shaping_.parent->is_in(facts.name);
  facts.hides_callees = symbol && shaping_.ignored_callees && shaping_.ignored_callees->is_in(facts.name);
  return facts;
}

std::string SampleShaper::parent_in_stack(const replay::BatchReader& reader) {
  std::string_view parent = kNoParent;
  for (const replay::Place& place : stack_) {
    const Known& facts = known(place, reader);
    if (!facts.is_parent) continue;
    parent = facts.name;
    if (!shaping_.parent_is_outermost) break;
  }
  return std::string(parent);
}

std::string SampleShaper::branch_cell(SortKey key, const Branch& branch, const replay::BatchReader& reader) {
  switch (key) {
    case SortKey::kObjectFrom:
      return branch.from.object->name();
    case SortKey::kObjectTo:
      return branch.to.object->name();
    case SortKey::kSymbolFrom:
      return known(branch.from, reader).cell;
    case SortKey::kSymbolTo:
      return known(branch.to, reader).cell;
    case SortKey::kMispredicted:
      if (branch.entry.predicted) return "N";
      return branch.entry.mispred ? "Y" : "N/A";
    case SortKey::kAborted:
      return branch.entry.abort ? "A" : ".";
    case SortKey::kInTransaction:
      return branch.entry.in_tx ? "T" : ".";
    default:
      return branch.entry.cycles ? std::to_string(branch.entry.cycles) : "-";
  }
}

void SampleShaper::make_details(const replay::Sample& sample, const Branch* branch, const replay::BatchReader& reader) {
  details_.clear();
  for (const SortKey key : shaping_.details) {
    if (key == SortKey::kParent) details_ += parent_in_stack(reader);
    if (key == SortKey::kTime) details_ += time_cell(sample.time, shaping_);
    if (key == SortKey::kCgroup) details_ += reader.setting().cgroups->path_of(sample.cgroup);
    if (is_of_branch(key)) details_ += branch ? branch_cell(key, *branch, reader) : "N/A";
    details_ += '\0';
  }
}

void SampleShaper::shape(const replay::Sample& sample, replay::BatchReader& reader,
                         absl::FunctionRef<void(const ShapedSample&)> take) {
  const auto is_hidden = [&](const replay::Place& place) {
    return shaping_.hides_unnamed && !known(place, reader).has_name;
  };
  stack_.clear();
  if (shaping_.branches) {
    for (size_t at = 0; at < sample.branches.bytes.size(); at += sizeof(perf_branch_entry)) {
      const auto entry = load<perf_branch_entry>(sample.branches.bytes.data() + at);
      const Branch branch{entry, reader.place_of_any(entry.from, sample), reader.place_of_any(entry.to, sample)};
      if (is_hidden(branch.from) || is_hidden(branch.to)) continue;
      make_details(sample, &branch, reader);
      take({branch.to, {}, 1, details_});
    }
    return;
  }
  replay::Place leaf = reader.leaf(sample);
  if (is_hidden(leaf)) return;
  if (keeps_stacks_ || shaping_.parent || shaping_.ignored_callees)
    for (const replay::Place& place : reader.stack(sample))
      if (!is_hidden(place)) stack_.push_back(place);
  make_details(sample, nullptr, reader);
  std::span<const replay::Place> stack = stack_;
  for (size_t depth = stack.size(); shaping_.ignored_callees && depth > 0; --depth) {
    if (!known(stack[depth - 1], reader).hides_callees) continue;
    stack = stack.subspan(depth - 1);
    leaf = stack.front();
    break;
  }
  take({leaf, stack, sample.period, details_});
}

}  // namespace sonde::profile
