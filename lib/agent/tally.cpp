#include "sonde/agent/tally.h"

#include <absl/hash/hash.h>

#include "sonde/base/text.h"
#include "sonde/import/pprof_notes.h"

namespace sonde::agent {
namespace {

using symbols::ObjectKind;

// A reader tells the kind of a frame by this.
std::string file_of_place(const replay::Place& place) {
  const symbols::Object& object = *place.object;
  if (object.kind() == ObjectKind::kJit) return std::string(importers::kAnyJit);
  if (!place.kernel) return fmt::format("{}{}", object.kind_prefix(), object.path());
  if (object.kind() == ObjectKind::kUnknown) return "[kernel.unknown]";
  return object.name().starts_with('[') ? object.name() : "[kernel.generated]";
}

// Any other offset is an address, which differs between processes and would give away where the kernel is.
bool has_file_offsets(const symbols::Object& object) {
  return object.kind() == ObjectKind::kFile || object.kind() == ObjectKind::kVdso;
}

// An object's own hint is for whoever reads a recording. Here nothing can be mended afterwards.
std::string remedy_for(const symbols::Object& object) {
  if (object.kind() == ObjectKind::kJit) return "have the runtime write a perf map, as node --perf-basic-prof does";
  if (object.kind() != ObjectKind::kFile || !object.elf()) return "";
  return "on its host, install its debug package or build it without stripping, and restart the agent";
}

}  // namespace

exporters::pprof::Facts cpu_time_facts(uint64_t period_nanos) {
  constexpr exporters::pprof::ValueType kCpuTime{"cpu", "nanoseconds"};
  return {.sample_types = {{"samples", "count"}, kCpuTime}, .period_type = kCpuTime, .period = period_nanos};
}

uint32_t Tally::labels_id(Labels labels) {
  uint64_t hash = 0;
  for (const auto& [key, text, number] : labels) hash = absl::HashOf(hash, key, text, number);
  const uint32_t id = label_ids_.find_or_add(hash, labels_.size());
  if (id == labels_.size()) labels_.push_back(encoder_.encode_labels(labels));
  return id;
}

uint32_t Tally::module_id(const replay::Place& place) {
  std::string file = file_of_place(place);
  const std::string& build_id = place.object->build_id();
  const uint32_t id = module_ids_.find_or_add(absl::HashOf(file, build_id), modules_.size() + 1);
  if (id > modules_.size()) modules_.push_back({std::move(file), to_hex(build_id)});
  return id;
}

// Code without a symbol gets a name too, since Pyroscope shows no frame that lacks one.
uint32_t Tally::function_id(const replay::Place& place, const symbols::Symbol* symbol, uint32_t module,
                            uint64_t offset) {
  const uint32_t new_id = function_ids_.size() + 1;
  const uint64_t hash = absl::HashOf(module, symbol ? symbol->name : "", offset, place.of_interpreter);
  if (const uint32_t id = function_ids_.find_or_add(hash, new_id); id != new_id) return id;
  const symbols::Object& object = *place.object;
  std::string name = modules_[module - 1].file;
  if (symbol)
    name = replay::display_name(symbol->name, true);
  else if (has_file_offsets(object))
    name = fmt::format("{}+{:#x}", object.name(), offset);
  if (Error& problem = modules_[module - 1].problem; !symbol && problem.message.empty())
    problem = {object.problem().message, remedy_for(object)};
  encoder_.add_function(new_id, {.name = name,
                                 .file = object.is_source() ? object.path() : std::string_view(),
                                 .lacks_symbol = !symbol,
                                 .of_interpreter = place.of_interpreter});
  return new_id;
}

// Native code has a location for each function, since its lines would take DWARF. A runtime's lines are free.
uint32_t Tally::location_id(const replay::Place& place) {
  const auto [entry, added] = place_locations_.try_emplace(place.key);
  if (!added) return entry->second;
  const replay::Code code = replay::code_at(place);
  const bool keeps_offset = !code.symbol && has_file_offsets(*place.object);
  const uint64_t offset = keeps_offset ? replay::start_of_unnamed_function(place, code) : 0;
  const uint32_t module = module_id(place);
  exporters::pprof::Line line{function_id(place, code.symbol, module, offset)};
  if (place.object->is_source()) line.line = replay::line_at(*place.object, code.address).line;
  const uint32_t new_id = location_ids_.size() + 1;
  entry->second = location_ids_.find_or_add(absl::HashOf(line.function, line.line), new_id);
  if (entry->second == new_id) encoder_.add_location(new_id, {module, offset, {&line, 1}});
  return entry->second;
}

void Tally::add(Labels labels, std::span<const replay::Place> stack, uint64_t nanos) {
  const Count empty{labels_id(labels), static_cast<uint32_t>(stacks_.size()), static_cast<uint32_t>(stack.size())};
  uint64_t hash = extend_hash(0, empty.labels);
  for (const replay::Place& place : stack) {
    stacks_.push_back(location_id(place));
    hash = extend_hash(hash, stacks_.back());
  }
  const uint32_t id = count_ids_.find_or_add(hash, counts_.size());
  if (id == counts_.size())
    counts_.push_back(empty);
  else
    stacks_.resize(empty.begin);
  ++counts_[id].samples;
  counts_[id].nanos += static_cast<int64_t>(nanos);
}

std::string Tally::encode(const exporters::pprof::Facts& facts) && {
  for (size_t index = 0; index < modules_.size(); ++index) {
    const Module& module = modules_[index];
    encoder_.add_mapping(index + 1, {.limit = UINT64_MAX,
                                     .file = module.file,
                                     .build_id = module.build_id,
                                     .has_functions = true,
                                     .problem = module.problem.message,
                                     .hint = module.problem.hint});
  }
  for (const Count& count : counts_) {
    const int64_t values[] = {count.samples, count.nanos};
    encoder_.add_sample(std::span(stacks_).subspan(count.begin, count.depth), values, labels_[count.labels]);
  }
  return std::move(encoder_).finish(facts);
}

}  // namespace sonde::agent
