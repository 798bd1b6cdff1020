// pprof's profile.proto, both ways. Tables are referred to by ids that count from 1, and 0 is none.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sonde/base/result.h"

namespace sonde::exporters::pprof {

struct ValueType {
  std::string_view type, unit;
};

// It has either a text or a number.
struct Label {
  std::string_view key, text;
  int64_t number = 0;
};

struct Mapping {
  uint64_t start = 0, limit = 0, offset = 0;
  std::string_view file, build_id;  // the latter in hex
  bool has_functions = false, has_lines = false, has_inlined = false;
  // sonde's own: why some of its code has no names, and what would fix that.
  std::string_view problem, hint;
};

struct Function {
  std::string_view name, system_name, file;
  // sonde's own.
  bool lacks_symbol = false;    // its name only says where the code is
  bool of_interpreter = false;  // it is a runtime's own machinery
};

struct Line {
  uint32_t function = 0, line = 0;
};

struct Location {
  uint32_t mapping = 0;
  uint64_t address = 0;
  std::span<const Line> lines;  // innermost first; all but the last are inlined
};

struct Sample {
  std::span<const uint32_t> locations;  // leaf first
  std::span<const int64_t> values;      // one for each sample type
  std::span<const Label> labels;
};

// All but the tables and the samples.
struct Facts {
  std::vector<ValueType> sample_types;
  std::string_view default_sample_type;
  ValueType period_type;
  uint64_t period = 0;
  uint64_t start_nanos = 0, duration_nanos = 0;  // 0 where unknown
  std::vector<std::string_view> comments;
};

// Takes the parts in any order. Texts are copied, and made printable.
class Encoder {
 public:
  Encoder();
  Encoder(const Encoder&) = delete;
  ~Encoder();

  void add_mapping(uint32_t id, const Mapping& mapping);
  void add_function(uint32_t id, const Function& function);
  void add_location(uint32_t id, const Location& location);
  // For add_sample(), since many samples have the same.
  std::string encode_labels(std::span<const Label> labels);
  void add_sample(std::span<const uint32_t> locations, std::span<const int64_t> values, std::string_view labels);
  // Not compressed.
  std::string finish(const Facts& facts) &&;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// A whole profile, whose ids are the positions in its tables and are all in range. Its texts are views of the bytes
// that it was decoded from.
struct Message {
  Message() = default;
  Message(Message&&) = default;
  Message& operator=(Message&&) = default;

  const Mapping& mapping(uint32_t id) const { return mappings[id - 1]; }
  const Function& function(uint32_t id) const { return functions[id - 1]; }
  const Location& location(uint32_t id) const { return locations[id - 1]; }

  Facts facts;
  std::vector<Mapping> mappings;
  std::vector<Function> functions;
  std::vector<Location> locations;
  std::vector<Sample> samples;
  // What the spans are of.
  std::vector<Line> all_lines;
  std::vector<uint32_t> all_locations;
  std::vector<int64_t> all_values;
  std::vector<Label> all_labels;
};

// How much of a file's start, once unpacked, looks_like_pprof() wants.
constexpr size_t kHeadSize = 4096;
bool looks_like_pprof(std::string_view head);
Result<Message> decode(std::string_view bytes);
Result<std::string> gzipped(std::string_view bytes);
// The bytes of a file for decode(), be it compressed or not.
Result<std::string> read_unpacked(const std::string& path);

}  // namespace sonde::exporters::pprof
