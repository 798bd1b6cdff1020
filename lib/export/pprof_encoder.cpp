#include <protozero/pbf_builder.hpp>

#include "pprof_fields.h"
#include "sonde/base/compression.h"
#include "sonde/export/pprof.h"
#include "tables.h"

namespace sonde::exporters::pprof {
namespace {

using protozero::pbf_builder;

// A field that is absent reads as 0.
template <typename Field>
void add_unless_zero(pbf_builder<Field>& message, Field number, uint64_t value) {
  if (value != 0) message.add_uint64(number, value);
}

}  // namespace

struct Encoder::State {
  template <typename Field>
  void add_text(pbf_builder<Field>& part, Field number, std::string_view text) {
    if (!text.empty()) part.add_uint64(number, strings.intern(text));
  }

  void add_value_type(field::Profile number, const ValueType& value_type) {
    pbf_builder<field::ValueType> part(message, number);
    part.add_uint64(field::ValueType::kType, strings.intern(value_type.type));
    part.add_uint64(field::ValueType::kUnit, strings.intern(value_type.unit));
  }

  std::string bytes;
  pbf_builder<field::Profile> message{bytes};
  StringTable strings;
  std::string sample;
};

Encoder::Encoder() : state_(std::make_unique<State>()) {}

Encoder::~Encoder() = default;

void Encoder::add_mapping(uint32_t id, const Mapping& mapping) {
  using enum field::Mapping;
  pbf_builder<field::Mapping> part(state_->message, field::Profile::kMapping);
  part.add_uint64(kId, id);
  add_unless_zero(part, kMemoryStart, mapping.start);
  add_unless_zero(part, kMemoryLimit, mapping.limit);
  add_unless_zero(part, kFileOffset, mapping.offset);
  state_->add_text(part, kFilename, mapping.file);
  state_->add_text(part, kBuildId, mapping.build_id);
  add_unless_zero(part, kHasFunctions, mapping.has_functions);
  add_unless_zero(part, kHasFilenames, mapping.has_lines);
  add_unless_zero(part, kHasLineNumbers, mapping.has_lines);
  add_unless_zero(part, kHasInlineFrames, mapping.has_inlined);
  state_->add_text(part, kProblem, mapping.problem);
  state_->add_text(part, kHint, mapping.hint);
}

void Encoder::add_function(uint32_t id, const Function& function) {
  using enum field::Function;
  pbf_builder<field::Function> part(state_->message, field::Profile::kFunction);
  part.add_uint64(kId, id);
  state_->add_text(part, kName, function.name);
  // Where the two names are equal, pprof takes the name for raw and cuts out all that is in <> or ().
  if (function.system_name != function.name) state_->add_text(part, kSystemName, function.system_name);
  state_->add_text(part, kFilename, function.file);
  add_unless_zero(part, kLacksSymbol, function.lacks_symbol);
  add_unless_zero(part, kOfInterpreter, function.of_interpreter);
}

void Encoder::add_location(uint32_t id, const Location& location) {
  pbf_builder<field::Location> part(state_->message, field::Profile::kLocation);
  part.add_uint64(field::Location::kId, id);
  add_unless_zero(part, field::Location::kMappingId, location.mapping);
  add_unless_zero(part, field::Location::kAddress, location.address);
  for (const Line& line : location.lines) {
    pbf_builder<field::Line> inner(part, field::Location::kLine);
    inner.add_uint64(field::Line::kFunctionId, line.function);
    add_unless_zero(inner, field::Line::kLine, line.line);
  }
}

std::string Encoder::encode_labels(std::span<const Label> labels) {
  std::string bytes;
  pbf_builder<field::Sample> sample(bytes);
  for (const Label& label : labels) {
    if (label.text.empty() && label.number == 0) continue;
    pbf_builder<field::Label> part(sample, field::Sample::kLabel);
    state_->add_text(part, field::Label::kKey, label.key);
    state_->add_text(part, field::Label::kText, label.text);
    add_unless_zero(part, field::Label::kNumber, label.number);
  }
  return bytes;
}

void Encoder::add_sample(std::span<const uint32_t> locations, std::span<const int64_t> values,
                         std::string_view labels) {
  state_->sample = labels;
  pbf_builder<field::Sample> sample(state_->sample);
  sample.add_packed_uint32(field::Sample::kLocationId, locations.begin(), locations.end());
  sample.add_packed_int64(field::Sample::kValue, values.begin(), values.end());
  state_->message.add_message(field::Profile::kSample, state_->sample);
}

std::string Encoder::finish(const Facts& facts) && {
  using enum field::Profile;
  State& state = *state_;
  // The types go first, since looks_like_pprof() knows a file by them.
  const std::string tables = std::exchange(state.bytes, {});
  for (const ValueType& type : facts.sample_types) state.add_value_type(kSampleType, type);
  state.add_value_type(kPeriodType, facts.period_type);
  add_unless_zero(state.message, kPeriod, facts.period);
  state.add_text(state.message, kDefaultSampleType, facts.default_sample_type);
  add_unless_zero(state.message, kTimeNanos, facts.start_nanos);
  add_unless_zero(state.message, kDurationNanos, facts.duration_nanos);
  for (const std::string_view comment : facts.comments) state.add_text(state.message, kComment, comment);
  for (const std::string& text : state.strings.all()) state.message.add_string(kStringTable, text);
  return std::move(state.bytes) + tables;
}

Result<std::string> gzipped(std::string_view bytes) {
  std::string packed;
  SONDE_TRY(compress(Codec::kGzip, bytes, [&](std::string_view piece) {
    packed += piece;
    return Status();
  }));
  return packed;
}

}  // namespace sonde::exporters::pprof
