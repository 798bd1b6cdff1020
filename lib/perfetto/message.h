// A protobuf message, read without a schema, from text or from the wire. The code that asks for a field supplies its
// name, number and type, and whatever nobody asks for is reported. libprotobuf would need the whole of Perfetto's
// schema to do that, and would slow the start of every sonde command.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sonde/base/notice.h"
#include "sonde/base/result.h"

namespace sonde::perfetto {

struct Entry {
  enum class Kind { kWord, kString, kMessage, kVarint, kFixed, kBytes };

  Kind kind = Kind::kMessage;
  std::string name;     // text only
  uint32_t number = 0;  // binary only
  std::string text;
  uint64_t value = 0;
  std::vector<Entry> children;
  size_t line = 0, column = 0;
};

// Errors start with "LINE:COLUMN: ".
Result<std::vector<Entry>> parse_text_message(std::string_view text);
std::optional<std::vector<Entry>> parse_binary_message(std::string_view bytes);

struct FieldName {
  std::string_view name;
  uint32_t number;
};

// One value of a protobuf enum, and what it means to us.
template <typename Meaning>
struct EnumValue {
  std::string_view name;
  uint32_t number;
  Meaning meaning;
};

// The first error is kept, and reading goes on with defaults, so callers check once at the end.
struct Diagnostics {
  std::string file;
  std::optional<Error> error;
  std::vector<Notice> warnings;

  void warn_once(std::string message, std::string hint = "");
};

class Message {
 public:
  // `path` ("data_sources.config.") starts its fields' names in messages.
  Message(std::vector<Entry> entries, std::string path, Diagnostics& diagnostics);

  bool has(FieldName field) const;
  // Of a field that is given more than once, these take the last.
  uint64_t number(FieldName field, uint64_t otherwise = 0, uint64_t largest = UINT32_MAX);
  bool flag(FieldName field, bool otherwise = false);
  std::string text(FieldName field);
  // An absent message is empty, and one that is given twice is merged.
  Message message(FieldName field);

  std::vector<int> integers(FieldName field);
  std::vector<std::string> texts(FieldName field);
  std::vector<Message> messages(FieldName field);
  // The numbers of an enum's values. `lenient` makes an unknown one a warning.
  std::vector<uint32_t> choices(FieldName field, std::span<const FieldName> values, bool lenient = false);
  // What they mean.
  template <typename Meaning, size_t kCount>
  std::vector<Meaning> meanings(FieldName field, const EnumValue<Meaning> (&values)[kCount]) {
    std::vector<FieldName> names;
    for (const EnumValue<Meaning>& value : values) names.push_back({value.name, value.number});
    std::vector<Meaning> all;
    for (const uint32_t chosen : choices(field, names))
      for (const EnumValue<Meaning>& value : values)
        if (value.number == chosen) all.push_back(value.meaning);
    return all;
  }
  // As in protobuf, the first of `values` is the default.
  template <typename Meaning, size_t kCount>
  Meaning meaning(FieldName field, const EnumValue<Meaning> (&values)[kCount]) {
    const std::vector<Meaning> all = meanings(field, values);
    if (all.empty()) return values[0].meaning;
    return all.back();
  }

  // For a field whose effect sonde has anyway.
  void accept(FieldName field) { take(field); }
  void reject(FieldName field, std::string_view problem, std::string hint = "");
  // Warns of each field that has not been asked for.
  void report_unread();

 private:
  std::vector<const Entry*> take(FieldName field);
  void complain(const Entry& entry, FieldName field, std::string_view problem, std::string hint = "");
  void refuse_choice(const Entry& entry, FieldName field, std::string_view given, std::span<const FieldName> values,
                     bool lenient);
  std::vector<uint64_t> numbers(FieldName field, uint64_t largest);
  std::vector<Entry> children(const Entry& entry, FieldName field);

  std::vector<Entry> entries_;
  std::vector<FieldName> asked_;
  std::string path_;
  Diagnostics* diagnostics_;
};

}  // namespace sonde::perfetto
