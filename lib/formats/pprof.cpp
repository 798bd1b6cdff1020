// The schema is proto/profile.proto in github.com/google/pprof.
#include <algorithm>
#include <protozero/pbf_writer.hpp>

#include "sonde/formats/formats.h"
#include "string_table.h"

namespace sonde::formats {
namespace {

using digest::Digest;
using digest::StackId;
using protozero::pbf_writer;

namespace profile_field {
enum : uint32_t {
  kSampleType = 1,
  kSample = 2,
  kMapping = 3,
  kLocation = 4,
  kFunction = 5,
  kString = 6,
  kTime = 9,
  kDuration = 10,
  kPeriodType = 11,
  kPeriod = 12,
  kComment = 13,
  kDefaultSampleType = 14
};
}
namespace value_type_field {
enum : uint32_t { kType = 1, kUnit };
}
namespace sample_field {
enum : uint32_t { kLocation = 1, kValue, kLabel };
}
namespace label_field {
enum : uint32_t { kKey = 1, kText, kNumber };
}
namespace mapping_field {
enum : uint32_t { kId = 1, kStart, kLimit, kOffset, kFile, kBuildId, kHasFunctions, kHasFiles, kHasLines, kHasInlined };
}
namespace location_field {
enum : uint32_t { kId = 1, kMapping, kAddress, kLine };
}
namespace line_field {
enum : uint32_t { kFunction = 1, kLine };
}
namespace function_field {
enum : uint32_t { kId = 1, kName, kSystemName, kFile };
}

// Every file is said to be mapped whole at this one place. Readers get file offsets back as usual, and profiles from
// different runs have equal mappings and addresses, whatever ASLR did, so they merge.
constexpr uint64_t kFileMappingStart = uint64_t{1} << 40, kFileMappingSize = uint64_t{1} << 36;

// The names that Go's profiles use, which stores recognise.
std::string sample_type_name(const digest::Event& event) {
  switch (event.unit) {
    case digest::Event::Unit::kCpuNanos:
      return event.name.starts_with("task-clock") ? "task-clock" : "cpu";
    case digest::Event::Unit::kOffCpuNanos:
      return "off_cpu";
    case digest::Event::Unit::kWallNanos:
      return "wall";
    default:
      return event.key();
  }
}

class PprofWriter {
 public:
  explicit PprofWriter(const Digest& digest) : digest_(digest), links_(digest.stacks.size()) {}

  std::string write(std::string_view producer) {
    write_types();
    write_functions();
    write_samples();
    write_mappings();
    write_facts(producer);
    for (const auto& item : strings_) profile_.add_string(profile_field::kString, item.text);
    return std::move(bytes_);
  }

 private:
  // A pprof location is a real frame with all that is inlined into it, so it can stand for several stack nodes.
  struct Link {
    uint32_t location = 0;
    StackId callers = 0;
  };

  void write_value_type(uint32_t field, std::string_view type, bool nanos) {
    pbf_writer value_type(profile_, field);
    value_type.add_uint64(value_type_field::kType, strings_(type));
    value_type.add_uint64(value_type_field::kUnit, strings_(nanos ? "nanoseconds" : "count"));
  }

  void write_types() {
    std::vector<std::string> names;
    for (const digest::Event& event : digest_.events) {
      std::string name = sample_type_name(event);
      if (std::count(names.begin(), names.end(), name)) name = event.key();
      write_value_type(profile_field::kSampleType, names.empty() ? "samples" : name + "_samples", false);
      write_value_type(profile_field::kSampleType, name, event.in_nanos());
      names.push_back(std::move(name));
    }
    const digest::Totals first = digest_.totals()[0];
    write_value_type(profile_field::kPeriodType, names[0], digest_.events[0].in_nanos());
    profile_.add_uint64(profile_field::kPeriod, first.samples ? first.period / first.samples : 1);
    profile_.add_uint64(profile_field::kDefaultSampleType, strings_(names[0]));
  }

  std::string labels_of(const digest::Thread& thread) {
    std::string bytes;
    pbf_writer sample(bytes);
    const auto add = [&](std::string_view key, uint32_t field, uint64_t value) {
      pbf_writer label(sample, sample_field::kLabel);
      label.add_uint64(label_field::kKey, strings_(key));
      label.add_uint64(field, value);
    };
    const std::string& host = digest_.sources[thread.source].host;
    if (!thread.comm.empty()) add("comm", label_field::kText, strings_(thread.comm));
    if (!host.empty()) add("hostname", label_field::kText, strings_(host));
    if (thread.pid > 0) add("pid", label_field::kNumber, thread.pid);
    if (thread.tid > 0) add("tid", label_field::kNumber, thread.tid);
    return bytes;
  }

  void write_samples() {
    std::vector<std::string> labels;
    labels.reserve(digest_.threads.size());
    for (const digest::Thread& thread : digest_.threads) labels.push_back(labels_of(thread));
    std::vector<uint64_t> locations, values;
    std::string bytes;
    for (const digest::Entry& entry : digest_.entries) {
      locations.clear();
      for (StackId stack = entry.stack; stack != profile::kEmptyStack; stack = links_[stack].callers)
        locations.push_back(link(stack).location);
      values.assign(2 * digest_.events.size(), 0);
      values[2 * entry.event] = entry.samples;
      values[2 * entry.event + 1] = entry.period;
      bytes = labels[entry.thread];
      pbf_writer sample(bytes);
      sample.add_packed_uint64(sample_field::kLocation, locations.begin(), locations.end());
      sample.add_packed_uint64(sample_field::kValue, values.begin(), values.end());
      profile_.add_message(profile_field::kSample, bytes);
    }
  }

  const Link& link(StackId stack) {
    if (links_[stack].location) return links_[stack];
    lines_.clear();
    StackId callers = stack;
    for (bool inlined = true; inlined && callers != profile::kEmptyStack; callers = digest_.stacks.parent(callers)) {
      lines_.push_back(digest_.stacks.frame(callers));
      inlined = digest_.function_at(callers).kind == digest::CodeKind::kInlined;
    }
    const auto [place, added] = location_ids_.try_emplace(lines_, location_ids_.size() + 1);
    if (added) write_location(place->second);
    return links_[stack] = {place->second, callers};
  }

  void write_location(uint32_t id) {
    const digest::Location& real = digest_.locations[lines_.back()];
    const uint32_t module = digest_.functions[real.function].module;
    pbf_writer location(profile_, profile_field::kLocation);
    location.add_uint64(location_field::kId, id);
    location.add_uint64(location_field::kMapping, module + 1);
    location.add_uint64(location_field::kAddress,
                        real.address + (digest_.modules[module].is_file ? kFileMappingStart : 0));
    for (const uint32_t index : lines_) {
      const digest::Location& place = digest_.locations[index];
      if (!digest_.functions[place.function].resolved) continue;  // a store may have the symbols
      pbf_writer line(location, location_field::kLine);
      line.add_uint64(line_field::kFunction, function_ids_[place.function]);
      line.add_uint64(line_field::kLine, place.line);
    }
  }

  void write_mappings() {
    struct Known {
      bool functions = false, lines = false, inlined = false;
    };
    std::vector<Known> known(digest_.modules.size());
    for (const digest::Function& function : digest_.functions) {
      known[function.module].functions |= function.resolved;
      known[function.module].lines |= !function.file.empty();
      known[function.module].inlined |= function.kind == digest::CodeKind::kInlined;
    }
    // The first mapping must be the main program's.
    std::vector<uint32_t> order(known.size());
    for (uint32_t id = 0; id < order.size(); ++id) order[id] = id;
    std::stable_partition(order.begin(), order.end(), [&](uint32_t id) {
      const digest::Module& module = digest_.modules[id];
      return module.is_file && !module.name.starts_with('[') && module.name.find(".so") == std::string::npos;
    });
    for (const uint32_t id : order) {
      const digest::Module& module = digest_.modules[id];
      pbf_writer mapping(profile_, profile_field::kMapping);
      mapping.add_uint64(mapping_field::kId, id + 1);
      mapping.add_uint64(mapping_field::kStart, module.is_file ? kFileMappingStart : 0);
      mapping.add_uint64(mapping_field::kLimit, module.is_file ? kFileMappingStart + kFileMappingSize : UINT64_MAX);
      mapping.add_uint64(mapping_field::kFile, strings_(module.path));
      mapping.add_uint64(mapping_field::kBuildId, strings_(module.build_id));
      mapping.add_bool(mapping_field::kHasFunctions, known[id].functions);
      mapping.add_bool(mapping_field::kHasFiles, known[id].lines);
      mapping.add_bool(mapping_field::kHasLines, known[id].lines);
      mapping.add_bool(mapping_field::kHasInlined, known[id].inlined);
    }
  }

  void write_functions() {
    // Ids have no gaps, because pprof numbers the functions that it finds itself from their count.
    uint32_t count = 0;
    for (const digest::Function& source : digest_.functions) {
      function_ids_.push_back(source.resolved ? ++count : 0);
      if (!source.resolved) continue;
      pbf_writer function(profile_, profile_field::kFunction);
      function.add_uint64(function_field::kId, count);
      function.add_uint64(function_field::kName, strings_(source.name));
      // Where the two names are equal, pprof takes the name for raw and cuts out all that is in <> or ().
      if (source.mangled != source.name) function.add_uint64(function_field::kSystemName, strings_(source.mangled));
      function.add_uint64(function_field::kFile, strings_(source.file));
    }
  }

  void write_facts(std::string_view producer) {
    uint64_t start = UINT64_MAX, duration = 0;
    for (const digest::Source& source : digest_.sources) {
      if (source.start_wall_nanos) start = std::min(start, source.start_wall_nanos);
      duration += source.duration_nanos;  // as pprof merges
    }
    if (start != UINT64_MAX) profile_.add_uint64(profile_field::kTime, start);
    profile_.add_uint64(profile_field::kDuration, duration);
    profile_.add_uint64(profile_field::kComment, strings_(fmt::format("{}: {}", producer, digest_.title())));
    for (const perfdata::Notice& notice : digest_.notices)
      if (notice.is_warning) profile_.add_uint64(profile_field::kComment, strings_(notice.message));
  }

  const Digest& digest_;
  std::string bytes_;
  pbf_writer profile_{bytes_};
  StringTable strings_;
  std::vector<uint32_t> function_ids_;
  std::vector<Link> links_;      // by stack
  std::vector<uint32_t> lines_;  // the digest's locations in one of pprof's, innermost first
  absl::flat_hash_map<std::vector<uint32_t>, uint32_t> location_ids_;
};

}  // namespace

void write_pprof(const Digest& digest, std::string_view producer, Output& out) {
  out.write(PprofWriter(digest).write(producer));
}

}  // namespace sonde::formats
