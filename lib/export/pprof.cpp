// Each event has two columns of values, its samples and its period. Ids count from 1.
#include <algorithm>
#include <numeric>
#include <protozero/pbf_builder.hpp>

#include "pprof_fields.h"
#include "tables.h"
#include "writers.h"

namespace sonde::exporters {
namespace {

using profile::StackId;
using protozero::pbf_builder;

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
    write_types();
    write_functions();
    write_samples();
    write_mappings();
    write_facts(producer);
    for (const std::string& text : strings_.all()) message_.add_string(pprof::Profile::kStringTable, text);
    return std::move(bytes_);
  }

 private:
  // A pprof location is a real frame with all that is inlined into it, so it can stand for several stack nodes.
  struct Link {
    uint32_t location = 0;  // 0 until it has been written
    StackId callers = profile::kEmptyStack;
  };

  void write_value_type(pprof::Profile field, std::string_view type, bool nanos) {
    pbf_builder<pprof::ValueType> value_type(message_, field);
    value_type.add_uint64(pprof::ValueType::kType, strings_.intern(type));
    value_type.add_uint64(pprof::ValueType::kUnit, strings_.intern(nanos ? "nanoseconds" : "count"));
  }

  void write_types() {
    std::vector<std::string> names;
    for (const profile::Event& event : profile_.events()) {
      std::string name = sample_type_name(event);
      if (std::find(names.begin(), names.end(), name) != names.end()) name = event.key();
      write_value_type(pprof::Profile::kSampleType, names.empty() ? "samples" : name + "_samples", false);
      write_value_type(pprof::Profile::kSampleType, name, event.in_nanos());
      names.push_back(std::move(name));
    }
    const profile::Totals first = profile_.totals()[0];
    write_value_type(pprof::Profile::kPeriodType, names[0], profile_.events()[0].in_nanos());
    message_.add_uint64(pprof::Profile::kPeriod, first.samples ? first.period / first.samples : 1);
    message_.add_uint64(pprof::Profile::kDefaultSampleType, strings_.intern(names[0]));
  }

  // The start of a Sample message.
  std::string labels_of(const profile::Context& context) {
    std::string bytes;
    pbf_builder<pprof::Sample> sample(bytes);
    const auto add = [&](std::string_view key, pprof::Label field, uint64_t value) {
      pbf_builder<pprof::Label> label(sample, pprof::Sample::kLabel);
      label.add_uint64(pprof::Label::kKey, strings_.intern(key));
      label.add_uint64(field, value);
    };
    const std::string& comm = profile_.text(context.comm);
    const std::string& host = profile_.sources()[context.source].host;
    if (!comm.empty()) add("comm", pprof::Label::kText, strings_.intern(comm));
    if (!host.empty()) add("hostname", pprof::Label::kText, strings_.intern(host));
    if (context.pid > 0) add("pid", pprof::Label::kNumber, context.pid);
    if (context.tid > 0) add("tid", pprof::Label::kNumber, context.tid);
    return bytes;
  }

  void write_samples() {
    std::vector<std::string> labels;  // by context
    labels.reserve(profile_.contexts().size());
    for (const profile::Context& context : profile_.contexts()) labels.push_back(labels_of(context));
    std::vector<uint64_t> locations;
    std::vector<uint64_t> values;
    std::string bytes;
    for (const profile::Bucket& bucket : profile_.buckets()) {
      locations.clear();
      for (StackId stack = bucket.stack; stack != profile::kEmptyStack; stack = links_[stack].callers) {
        if (!links_[stack].location) links_[stack] = make_link(stack);
        locations.push_back(links_[stack].location);
      }
      const size_t column = kColumnsPerEvent * profile_.context_of(bucket).event;
      values.assign(kColumnsPerEvent * profile_.events().size(), 0);
      values[column] = bucket.samples;
      values[column + 1] = bucket.period;
      bytes = labels[bucket.context];
      pbf_builder<pprof::Sample> sample(bytes);
      sample.add_packed_uint64(pprof::Sample::kLocationId, locations.begin(), locations.end());
      sample.add_packed_uint64(pprof::Sample::kValue, values.begin(), values.end());
      message_.add_message(pprof::Profile::kSample, bytes);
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
    pbf_builder<pprof::Location> location(message_, pprof::Profile::kLocation);
    location.add_uint64(pprof::Location::kId, id);
    location.add_uint64(pprof::Location::kMappingId, module + 1);
    location.add_uint64(pprof::Location::kAddress, start + real.address);
    for (const uint32_t index : lines_) {
      const CodeTables::Location& place = code_.locations()[index];
      if (!code_.functions()[place.function].resolved) continue;  // a store may have the symbols
      pbf_builder<pprof::Line> line(location, pprof::Location::kLine);
      line.add_uint64(pprof::Line::kFunctionId, function_ids_[place.function]);
      line.add_uint64(pprof::Line::kLine, place.line);
    }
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
      pbf_builder<pprof::Mapping> mapping(message_, pprof::Profile::kMapping);
      mapping.add_uint64(pprof::Mapping::kId, id + 1);
      mapping.add_uint64(pprof::Mapping::kMemoryStart, module.is_file ? kFileMappingStart : 0);
      mapping.add_uint64(pprof::Mapping::kMemoryLimit,
                         module.is_file ? kFileMappingStart + kFileMappingSize : UINT64_MAX);
      mapping.add_uint64(pprof::Mapping::kFilename,
                         strings_.intern(fmt::format("{}{}", module.kind_prefix, module.path)));
      mapping.add_uint64(pprof::Mapping::kBuildId, strings_.intern(module.build_id));
      mapping.add_bool(pprof::Mapping::kHasFunctions, known[id].functions);
      mapping.add_bool(pprof::Mapping::kHasFilenames, known[id].lines);
      mapping.add_bool(pprof::Mapping::kHasLineNumbers, known[id].lines);
      mapping.add_bool(pprof::Mapping::kHasInlineFrames, known[id].inlined);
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
      pbf_builder<pprof::Function> function(message_, pprof::Profile::kFunction);
      function.add_uint64(pprof::Function::kId, count);
      function.add_uint64(pprof::Function::kName, strings_.intern(source.name));
      // Where the two names are equal, pprof takes the name for raw and cuts out all that is in <> or ().
      if (source.mangled != source.name)
        function.add_uint64(pprof::Function::kSystemName, strings_.intern(source.mangled));
      function.add_uint64(pprof::Function::kFilename, strings_.intern(source.file));
    }
  }

  void write_facts(std::string_view producer) {
    constexpr uint64_t kUnknown = UINT64_MAX;
    uint64_t start = kUnknown;
    uint64_t duration = 0;
    for (const profile::Source& source : profile_.sources()) {
      if (source.start_wall_nanos) start = std::min(start, source.start_wall_nanos);
      duration += source.duration_nanos;  // as pprof merges
    }
    if (start != kUnknown) message_.add_uint64(pprof::Profile::kTimeNanos, start);
    message_.add_uint64(pprof::Profile::kDurationNanos, duration);
    message_.add_uint64(pprof::Profile::kComment, strings_.intern(fmt::format("{}: {}", producer, profile_.title())));
    for (const Notice& notice : profile_.notices())
      if (notice.is_warning) message_.add_uint64(pprof::Profile::kComment, strings_.intern(notice.message));
  }

  const profile::Profile& profile_;
  const CodeTables code_;
  std::string bytes_;
  pbf_builder<pprof::Profile> message_{bytes_};
  StringTable strings_;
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
