// Each event has two columns of values, its samples and its period. Ids count from 1.
#include <algorithm>
#include <deque>
#include <numeric>

#include "sonde/base/text.h"
#include "sonde/export/pprof.h"
#include "sonde/profile/labels.h"
#include "tables.h"
#include "writers.h"

namespace sonde::exporters {
namespace {

using profile::StackId;

// Every file is said to be mapped whole at this one place. Readers get file offsets back as usual, and profiles from
// different runs have equal mappings and addresses, whatever ASLR did, so they merge.
constexpr uint64_t kFileMappingStart = uint64_t{1} << 40, kFileMappingSize = uint64_t{1} << 36;
constexpr size_t kColumnsPerEvent = 2;

// The names that Go's profiles use, which stores recognise.
std::string sample_type_name(const profile::Event& event) {
  switch (event.unit) {
    case profile::Event::Unit::kCpuNanos:
      return event.name.starts_with("task-clock") ? "task-clock" : "cpu";
    case profile::Event::Unit::kOffCpuNanos:
      return "off_cpu";
    case profile::Event::Unit::kWallNanos:
      return "wall";
    case profile::Event::Unit::kCount:
      break;
  }
  return event.key();
}

bool is_program(const CodeTables::Module& module) {
  return module.is_file && !module.name.starts_with('[') && module.name.find(".so") == std::string_view::npos;
}

class PprofWriter {
 public:
  explicit PprofWriter(const profile::Profile& profile)
      : profile_(profile), code_(profile), links_(profile.stacks().size()) {}

  std::string write(std::string_view producer) && {
    write_functions();
    write_samples();
    write_mappings();
    pprof::Facts facts;
    describe_types(facts);
    describe_sources(producer, facts);
    return std::move(encoder_).finish(facts);
  }

 private:
  // A pprof location is a real frame with all that is inlined into it, so it can stand for several stack nodes.
  struct Link {
    uint32_t location = 0;  // 0 until it has been written
    StackId callers = profile::kEmptyStack;
  };

  std::string_view keep(std::string text) { return texts_.emplace_back(std::move(text)); }

  void describe_types(pprof::Facts& facts) {
    std::vector<std::string> names;
    for (const profile::Event& event : profile_.events()) {
      std::string name = sample_type_name(event);
      if (std::find(names.begin(), names.end(), name) != names.end()) name = event.key();
      facts.sample_types.push_back({keep(names.empty() ? "samples" : name + "_samples"), "count"});
      facts.sample_types.push_back({keep(name), event.in_nanos() ? "nanoseconds" : "count"});
      names.push_back(std::move(name));
    }
    const profile::Totals first = profile_.totals()[0];
    facts.period_type = facts.sample_types[kColumnsPerEvent - 1];
    facts.period = first.samples ? first.period / first.samples : 1;
    facts.default_sample_type = facts.period_type.type;
  }

  std::string labels_of(const profile::Context& context) {
    std::vector<pprof::Label> labels{{profile::kCommLabel, profile_.text(context.comm)},
                                     {"hostname", profile_.sources()[context.source].host},
                                     {.key = profile::kPidLabel, .number = std::max(context.pid, 0)},
                                     {.key = profile::kTidLabel, .number = std::max(context.tid, 0)}};
    std::string_view own = profile_.options().labels ? profile_.text(context.payload) : std::string_view();
    while (!own.empty()) {
      const std::string_view key = take_until(own, '\0');
      std::erase_if(labels, [&](const pprof::Label& label) { return label.key == key; });
      labels.push_back({key, take_until(own, '\0')});
    }
    return encoder_.encode_labels(labels);
  }

  void write_samples() {
    std::vector<std::string> labels;  // by context
    labels.reserve(profile_.contexts().size());
    for (const profile::Context& context : profile_.contexts()) labels.push_back(labels_of(context));
    std::vector<uint32_t> locations;
    std::vector<int64_t> values;
    for (const profile::Bucket& bucket : profile_.buckets()) {
      locations.clear();
      for (StackId stack = bucket.stack; stack != profile::kEmptyStack; stack = links_[stack].callers) {
        if (!links_[stack].location) links_[stack] = make_link(stack);
        locations.push_back(links_[stack].location);
      }
      const size_t column = kColumnsPerEvent * profile_.context_of(bucket).event;
      values.assign(kColumnsPerEvent * profile_.events().size(), 0);
      values[column] = static_cast<int64_t>(bucket.samples);
      values[column + 1] = static_cast<int64_t>(bucket.period);
      encoder_.add_sample(locations, values, labels[bucket.context]);
    }
  }

  Link make_link(StackId stack) {
    lines_.clear();
    bool inlined = true;
    for (; inlined && stack != profile::kEmptyStack; stack = profile_.stacks().parent(stack)) {
      lines_.push_back(code_.location_at(stack));
      inlined = code_.functions()[code_.function_at(stack)].kind == flamegraph::CodeKind::kInlined;
    }
    const auto [place, added] = location_ids_.try_emplace(lines_, location_ids_.size() + 1);
    if (added) write_location(place->second);
    return {place->second, stack};
  }

  void write_location(uint32_t id) {
    const CodeTables::Location& real = code_.locations()[lines_.back()];
    const uint32_t module = code_.functions()[real.function].module;
    const uint64_t start = code_.modules()[module].is_file ? kFileMappingStart : 0;
    std::vector<pprof::Line> lines;
    for (const uint32_t index : lines_) {
      const CodeTables::Location& place = code_.locations()[index];
      if (!code_.functions()[place.function].resolved) continue;  // a store may have the symbols
      lines.push_back({function_ids_[place.function], place.line});
    }
    encoder_.add_location(id, {module + 1, start + real.address, lines});
  }

  void write_mappings() {
    struct Known {
      bool functions = false, lines = false, inlined = false;
    };
    std::vector<Known> known(code_.modules().size());
    for (const CodeTables::Function& function : code_.functions()) {
      if (function.resolved) known[function.module].functions = true;
      if (!function.file.empty()) known[function.module].lines = true;
      if (function.kind == flamegraph::CodeKind::kInlined) known[function.module].inlined = true;
    }
    // The first mapping must be the main program's.
    std::vector<uint32_t> order(known.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_partition(order.begin(), order.end(), [&](uint32_t id) { return is_program(code_.modules()[id]); });
    for (const uint32_t id : order) {
      const CodeTables::Module& module = code_.modules()[id];
      const std::string file = fmt::format("{}{}", module.kind_prefix, module.path);
      encoder_.add_mapping(id + 1, {.start = module.is_file ? kFileMappingStart : 0,
                                    .limit = module.is_file ? kFileMappingStart + kFileMappingSize : UINT64_MAX,
                                    .file = file,
                                    .build_id = module.build_id,
                                    .has_functions = known[id].functions,
                                    .has_lines = known[id].lines,
                                    .has_inlined = known[id].inlined});
    }
  }

  // Only those that have names. Their ids have no gaps, because pprof numbers the functions that it finds itself from
  // their count.
  void write_functions() {
    function_ids_.resize(code_.functions().size());
    uint32_t count = 0;
    for (size_t index = 0; index < function_ids_.size(); ++index) {
      const CodeTables::Function& source = code_.functions()[index];
      if (!source.resolved) continue;
      ++count;
      function_ids_[index] = count;
      encoder_.add_function(count, {source.name, source.mangled, source.file});
    }
  }

  void describe_sources(std::string_view producer, pprof::Facts& facts) {
    for (const profile::Source& source : profile_.sources()) {
      const uint64_t start = source.start_wall_nanos;
      if (start != 0 && (facts.start_nanos == 0 || start < facts.start_nanos)) facts.start_nanos = start;
      facts.duration_nanos += source.duration_nanos;  // as pprof merges
    }
    facts.comments.push_back(keep(fmt::format("{}: {}", producer, profile_.title())));
    for (const Notice& notice : profile_.notices())
      if (notice.is_warning) facts.comments.push_back(notice.message);
  }

  const profile::Profile& profile_;
  const CodeTables code_;
  pprof::Encoder encoder_;
  std::deque<std::string> texts_;  // of the facts
  std::vector<uint32_t> function_ids_;
  std::vector<Link> links_;      // by stack
  std::vector<uint32_t> lines_;  // our locations in one of pprof's, innermost first
  absl::flat_hash_map<std::vector<uint32_t>, uint32_t> location_ids_;
};

}  // namespace

void write_pprof(const profile::Profile& profile, std::string_view producer, Output& out) {
  out.write(PprofWriter(profile).write(producer));
}

}  // namespace sonde::exporters
