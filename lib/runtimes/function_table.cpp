#include "sonde/runtimes/function_table.h"

namespace sonde::runtimes {

static_assert(FunctionTable::kMostFunctions < perfdata::RuntimeFunction::kMost);

FunctionId FunctionTable::intern(std::string_view name, std::string_view file, bool is_interpreted) {
  Key key(name, file, is_interpreted);
  const std::lock_guard lock(mutex_);
  if (ids_.size() >= kMostFunctions && !ids_.contains(key)) key = {"[too many functions to name]", "[unknown]", false};
  const auto [entry, added] = ids_.try_emplace(key, ids_.size());
  if (added) unwritten_.push_back(std::move(key));
  return entry->second;
}

std::string FunctionTable::take_records(const perfdata::SampleLayout& layout, uint64_t event_id) {
  const std::lock_guard lock(mutex_);
  std::string records;
  FunctionId id = ids_.size() - unwritten_.size();
  for (const auto& [name, file, is_interpreted] : unwritten_) {
    perfdata::append_runtime_function(records, layout, {id, is_interpreted, name, file}, event_id);
    ++id;
  }
  unwritten_.clear();
  return records;
}

}  // namespace sonde::runtimes
