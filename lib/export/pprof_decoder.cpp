// The parts of a profile may come in any order and have any ids, so they are first sorted by kind, and then read with
// the tables that they refer to at hand.
#include <absl/container/flat_hash_map.h>

#include <protozero/pbf_reader.hpp>

#include "pprof_fields.h"
#include "sonde/base/compression.h"
#include "sonde/base/file.h"
#include "sonde/export/pprof.h"

namespace sonde::exporters::pprof {
namespace {

using protozero::pbf_wire_type;

// One field. What its wire type does not give is 0 or empty.
struct FieldValue {
  // Of a repeated number, packed or not.
  template <typename Take>
  void for_each_number(const Take& take) const {
    if (!has_bytes) return take(number);
    const char* const end = bytes.data() + bytes.size();
    for (const char* next = bytes.data(); next != end;) take(protozero::decode_varint(&next, end));
  }

  uint64_t number = 0;
  std::string_view bytes;
  bool has_bytes = false;
};

// Throws protozero's exceptions.
template <typename Field, typename Visit>
void for_each_field(std::string_view message, const Visit& visit) {
  for (protozero::pbf_reader reader(message.data(), message.size()); reader.next();) {
    const auto name = static_cast<Field>(reader.tag());
    if (reader.wire_type() == pbf_wire_type::varint) {
      visit(name, FieldValue{.number = reader.get_uint64()});
    } else if (reader.wire_type() == pbf_wire_type::length_delimited) {
      const protozero::data_view view = reader.get_view();
      visit(name, FieldValue{.bytes = {view.data(), view.size()}, .has_bytes = true});
    } else {
      reader.skip();
    }
  }
}

// The part of `all` from `begin` to the next begin. Spans can be made only once `all` has stopped growing.
template <typename T>
std::span<const T> part_of(const std::vector<T>& all, const std::vector<size_t>& begins, size_t index) {
  const size_t end = index + 1 < begins.size() ? begins[index + 1] : all.size();
  return std::span(all).subspan(begins[index], end - begins[index]);
}

class Decoder {
 public:
  Result<Message> decode(std::string_view bytes) && {
    for_each_field<field::Profile>(bytes, [this](field::Profile name, const FieldValue& value) {
      if (name == field::Profile::kStringTable) strings_.push_back(value.bytes);
      if (name == field::Profile::kMapping) mappings_.push_back(value.bytes);
      if (name == field::Profile::kFunction) functions_.push_back(value.bytes);
      if (name == field::Profile::kLocation) locations_.push_back(value.bytes);
      if (name == field::Profile::kSample) samples_.push_back(value.bytes);
    });
    read_facts(bytes);
    for (const std::string_view part : mappings_) read_mapping(part);
    for (const std::string_view part : functions_) read_function(part);
    read_locations();
    read_samples();
    if (message_.facts.sample_types.empty()) fault_ = "it has no sample types";
    if (fault_) return fail("{}", fault_);
    return std::move(message_);
  }

 private:
  using Positions = absl::flat_hash_map<uint64_t, uint32_t>;  // by the file's ids

  std::string_view text(uint64_t index) {
    if (index < strings_.size()) return strings_[index];
    fault_ = "it refers to a string that it lacks";
    return {};
  }

  uint32_t position_in(const Positions& table, uint64_t id) {
    if (const auto found = table.find(id); found != table.end()) return found->second;
    fault_ = "it refers to a mapping, function or location that it lacks";
    return 0;
  }

  ValueType value_type(std::string_view part) {
    ValueType type;
    for_each_field<field::ValueType>(part, [&](field::ValueType name, const FieldValue& value) {
      if (name == field::ValueType::kType) type.type = text(value.number);
      if (name == field::ValueType::kUnit) type.unit = text(value.number);
    });
    return type;
  }

  void read_facts(std::string_view bytes) {
    using enum field::Profile;
    Facts& facts = message_.facts;
    for_each_field<field::Profile>(bytes, [&](field::Profile name, const FieldValue& value) {
      if (name == kSampleType) facts.sample_types.push_back(value_type(value.bytes));
      if (name == kDefaultSampleType) facts.default_sample_type = text(value.number);
      if (name == kPeriodType) facts.period_type = value_type(value.bytes);
      if (name == kPeriod) facts.period = value.number;
      // These two are signed.
      if (name == kTimeNanos && value.number <= INT64_MAX) facts.start_nanos = value.number;
      if (name == kDurationNanos && value.number <= INT64_MAX) facts.duration_nanos = value.number;
      if (name == kComment) value.for_each_number([&](uint64_t index) { facts.comments.push_back(text(index)); });
    });
  }

  void read_mapping(std::string_view part) {
    using enum field::Mapping;
    Mapping& mapping = message_.mappings.emplace_back();
    for_each_field<field::Mapping>(part, [&](field::Mapping name, const FieldValue& value) {
      if (name == kId) mapping_ids_[value.number] = message_.mappings.size();
      if (name == kMemoryStart) mapping.start = value.number;
      if (name == kMemoryLimit) mapping.limit = value.number;
      if (name == kFileOffset) mapping.offset = value.number;
      if (name == kFilename) mapping.file = text(value.number);
      if (name == kBuildId) mapping.build_id = text(value.number);
      if (name == kHasFunctions) mapping.has_functions = value.number != 0;
      if (name == kHasLineNumbers) mapping.has_lines = value.number != 0;
      if (name == kHasInlineFrames) mapping.has_inlined = value.number != 0;
      if (name == kProblem) mapping.problem = text(value.number);
      if (name == kHint) mapping.hint = text(value.number);
    });
  }

  void read_function(std::string_view part) {
    using enum field::Function;
    Function& function = message_.functions.emplace_back();
    for_each_field<field::Function>(part, [&](field::Function name, const FieldValue& value) {
      if (name == kId) function_ids_[value.number] = message_.functions.size();
      if (name == kName) function.name = text(value.number);
      if (name == kSystemName) function.system_name = text(value.number);
      if (name == kFilename) function.file = text(value.number);
      if (name == kLacksSymbol) function.lacks_symbol = value.number != 0;
      if (name == kOfInterpreter) function.of_interpreter = value.number != 0;
    });
  }

  void read_line(std::string_view part) {
    uint64_t function = 0;
    uint32_t line = 0;
    for_each_field<field::Line>(part, [&](field::Line name, const FieldValue& value) {
      if (name == field::Line::kFunctionId) function = value.number;
      if (name == field::Line::kLine && value.number <= INT32_MAX) line = value.number;
    });
    if (function != 0) message_.all_lines.push_back({position_in(function_ids_, function), line});
  }

  void read_locations() {
    using enum field::Location;
    std::vector<size_t> line_begins;
    for (const std::string_view part : locations_) {
      Location& location = message_.locations.emplace_back();
      line_begins.push_back(message_.all_lines.size());
      for_each_field<field::Location>(part, [&](field::Location name, const FieldValue& value) {
        if (name == kId) location_ids_[value.number] = message_.locations.size();
        if (name == kMappingId && value.number != 0) location.mapping = position_in(mapping_ids_, value.number);
        if (name == kAddress) location.address = value.number;
        if (name == kLine) read_line(value.bytes);
      });
    }
    for (size_t index = 0; index < line_begins.size(); ++index)
      message_.locations[index].lines = part_of(message_.all_lines, line_begins, index);
  }

  void read_label(std::string_view part) {
    Label& label = message_.all_labels.emplace_back();
    for_each_field<field::Label>(part, [&](field::Label name, const FieldValue& value) {
      if (name == field::Label::kKey) label.key = text(value.number);
      if (name == field::Label::kText) label.text = text(value.number);
      if (name == field::Label::kNumber) label.number = static_cast<int64_t>(value.number);
    });
  }

  void read_samples() {
    std::vector<size_t> location_begins, value_begins, label_begins;
    const auto add_location = [this](uint64_t id) { message_.all_locations.push_back(position_in(location_ids_, id)); };
    const auto add_value = [this](uint64_t value) { message_.all_values.push_back(static_cast<int64_t>(value)); };
    for (const std::string_view part : samples_) {
      location_begins.push_back(message_.all_locations.size());
      value_begins.push_back(message_.all_values.size());
      label_begins.push_back(message_.all_labels.size());
      for_each_field<field::Sample>(part, [&](field::Sample name, const FieldValue& value) {
        if (name == field::Sample::kLocationId) value.for_each_number(add_location);
        if (name == field::Sample::kValue) value.for_each_number(add_value);
        if (name == field::Sample::kLabel) read_label(value.bytes);
      });
      if (message_.all_values.size() - value_begins.back() != message_.facts.sample_types.size())
        fault_ = "a sample does not have one value for each sample type";
    }
    for (size_t index = 0; index < samples_.size(); ++index)
      message_.samples.push_back({part_of(message_.all_locations, location_begins, index),
                                  part_of(message_.all_values, value_begins, index),
                                  part_of(message_.all_labels, label_begins, index)});
  }

  Message message_;
  std::vector<std::string_view> strings_, mappings_, functions_, locations_, samples_;
  Positions mapping_ids_, function_ids_, location_ids_;
  const char* fault_ = nullptr;
};

// Both of its fields, and no other. A packet of a Perfetto trace has the same number as a sample type.
bool is_value_type(std::string_view part) {
  std::vector<field::ValueType> names;
  bool has_bytes = false;
  for_each_field<field::ValueType>(part, [&](field::ValueType name, const FieldValue& value) {
    names.push_back(name);
    has_bytes |= value.has_bytes;
  });
  return !has_bytes && names == std::vector{field::ValueType::kType, field::ValueType::kUnit};
}

}  // namespace

bool looks_like_pprof(std::string_view head) {
  bool has_type = false, is_other = false;
  try {
    for_each_field<field::Profile>(head, [&](field::Profile name, const FieldValue& value) {
      is_other |= name > field::Profile::kLast;
      if (!is_other && (name == field::Profile::kSampleType || name == field::Profile::kPeriodType))
        has_type |= is_value_type(value.bytes);
    });
  } catch (const protozero::exception&) {
    return has_type;  // a head mostly ends within a field
  }
  return has_type;
}

Result<Message> decode(std::string_view bytes) {
  try {
    return Decoder().decode(bytes);
  } catch (const protozero::exception&) {
    return fail("its protobuf is damaged or cut short");
  }
}

Result<std::string> read_unpacked(const std::string& path) {
  constexpr size_t kLargestProfile = size_t{1} << 30;
  std::string bytes = SONDE_TRY(read_file(path));
  if (const std::optional<Codec> codec = codec_of(bytes)) return decompress(*codec, bytes, kLargestProfile);
  return bytes;
}

}  // namespace sonde::exporters::pprof
