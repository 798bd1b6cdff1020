#include "message.h"

#include <algorithm>
#include <protozero/pbf_reader.hpp>

#include "sonde/base/text.h"

namespace sonde::perfetto {
namespace {

bool is_field(const Entry& entry, FieldName field) {
  return entry.name.empty() ? entry.number == field.number : entry.name == field.name;
}

std::optional<uint64_t> word_as_number(std::string_view word) {
  if (word == "true" || word == "True" || word == "t") return 1;
  if (word == "false" || word == "False" || word == "f") return 0;
  if (word.starts_with("0x")) return parse_integer<uint64_t>(word, 16);
  return parse_integer<uint64_t>(word, word.starts_with('0') ? 8 : 10);
}

// A repeated number may come packed into one entry.
std::optional<std::vector<uint64_t>> entry_numbers(const Entry& entry) {
  if (entry.kind == Entry::Kind::kVarint) return std::vector{entry.value};
  if (const auto number = entry.kind == Entry::Kind::kWord ? word_as_number(entry.text) : std::nullopt)
    return std::vector{*number};
  if (entry.kind != Entry::Kind::kBytes) return std::nullopt;
  std::vector<uint64_t> values;
  const char* next = entry.text.data();
  const char* const end = next + entry.text.size();
  try {
    while (next != end) values.push_back(protozero::decode_varint(&next, end));
  } catch (const protozero::exception&) {
    return std::nullopt;
  }
  return values;
}

Entry read_entry(protozero::pbf_reader& reader) {
  Entry entry{.number = reader.tag()};
  if (reader.wire_type() == protozero::pbf_wire_type::varint) {
    entry.kind = Entry::Kind::kVarint;
    entry.value = reader.get_uint64();
  } else if (reader.wire_type() == protozero::pbf_wire_type::length_delimited) {
    entry.kind = Entry::Kind::kBytes;
    entry.text = reader.get_bytes();
  } else {
    entry.kind = Entry::Kind::kFixed;
    reader.skip();
  }
  return entry;
}

std::vector<std::string> names_of(std::span<const FieldName> fields) {
  std::vector<std::string> names;
  names.reserve(fields.size());
  for (const FieldName& field : fields) names.emplace_back(field.name);
  return names;
}

}  // namespace

std::optional<std::vector<Entry>> parse_binary_message(std::string_view bytes) {
  std::vector<Entry> entries;
  protozero::pbf_reader reader(bytes.data(), bytes.size());
  try {
    while (reader.next()) entries.push_back(read_entry(reader));
  } catch (const protozero::exception&) {
    return std::nullopt;
  }
  return entries;
}

void Diagnostics::warn_once(std::string message, std::string hint) {
  constexpr size_t kMostWarnings = 200;
  const auto same = [&](const Notice& warning) { return warning.message == message; };
  if (warnings.size() < kMostWarnings && std::none_of(warnings.begin(), warnings.end(), same))
    warnings.push_back({std::move(message), std::move(hint)});
}

Message::Message(std::vector<Entry> entries, std::string path, Diagnostics& diagnostics)
    : entries_(std::move(entries)), path_(std::move(path)), diagnostics_(&diagnostics) {}

bool Message::has(FieldName field) const {
  return std::any_of(entries_.begin(), entries_.end(), [&](const Entry& entry) { return is_field(entry, field); });
}

std::vector<const Entry*> Message::take(FieldName field) {
  asked_.push_back(field);
  std::vector<const Entry*> found;
  for (const Entry& entry : entries_)
    if (is_field(entry, field)) found.push_back(&entry);
  return found;
}

void Message::complain(const Entry& entry, FieldName field, std::string_view problem, std::string hint) {
  if (diagnostics_->error) return;
  const std::string place = entry.line != 0 ? fmt::format(":{}:{}", entry.line, entry.column) : "";
  diagnostics_->error = fail("{}{}: {} {}", diagnostics_->file, place, field.name, problem).with_hint(std::move(hint));
}

void Message::reject(FieldName field, std::string_view problem, std::string hint) {
  const auto found = take(field);
  const Entry nowhere;
  complain(found.empty() ? nowhere : *found.back(), field, problem, std::move(hint));
}

std::vector<uint64_t> Message::numbers(FieldName field, uint64_t largest) {
  std::vector<uint64_t> all;
  for (const Entry* entry : take(field)) {
    const auto values = entry_numbers(*entry);
    if (values && std::all_of(values->begin(), values->end(), [&](uint64_t value) { return value <= largest; }))
      all.insert(all.end(), values->begin(), values->end());
    else
      complain(*entry, field,
               largest == 1 ? "takes true or false" : fmt::format("takes a whole number from 0 to {}", largest));
  }
  return all;
}

uint64_t Message::number(FieldName field, uint64_t otherwise, uint64_t largest) {
  const std::vector<uint64_t> all = numbers(field, largest);
  return all.empty() ? otherwise : all.back();
}

bool Message::flag(FieldName field, bool otherwise) { return number(field, otherwise, 1) != 0; }

std::vector<int> Message::integers(FieldName field) {
  const std::vector<uint64_t> all = numbers(field, INT32_MAX);
  return {all.begin(), all.end()};
}

std::vector<std::string> Message::texts(FieldName field) {
  std::vector<std::string> all;
  for (const Entry* entry : take(field)) {
    if (entry->kind == Entry::Kind::kString || entry->kind == Entry::Kind::kBytes)
      all.push_back(entry->text);
    else
      complain(*entry, field, "takes a string in quotes");
  }
  return all;
}

std::string Message::text(FieldName field) {
  const std::vector<std::string> all = texts(field);
  return all.empty() ? "" : all.back();
}

std::vector<Entry> Message::children(const Entry& entry, FieldName field) {
  if (entry.kind == Entry::Kind::kMessage) return entry.children;
  if (auto parsed = entry.kind == Entry::Kind::kBytes ? parse_binary_message(entry.text) : std::nullopt) return *parsed;
  complain(entry, field, entry.line != 0 ? "takes fields in braces" : "is damaged",
           entry.line != 0 ? "" : "a config in text needs --txt");
  return {};
}

std::vector<Message> Message::messages(FieldName field) {
  std::vector<Message> all;
  for (const Entry* entry : take(field))
    all.emplace_back(children(*entry, field), fmt::format("{}.", field.name), *diagnostics_);
  return all;
}

Message Message::message(FieldName field) {
  std::vector<Entry> merged;
  for (const Entry* entry : take(field))
    for (Entry& child : children(*entry, field)) merged.push_back(std::move(child));
  return {std::move(merged), fmt::format("{}.", field.name), *diagnostics_};
}

void Message::refuse_choice(const Entry& entry, FieldName field, std::string_view given,
                            std::span<const FieldName> values, bool lenient) {
  const std::vector<std::string> names = names_of(values);
  const std::string problem = fmt::format("has no value {}", given);
  if (lenient)
    diagnostics_->warn_once(fmt::format("{} {} that sonde knows", field.name, problem), suggest(entry.text, names));
  else
    complain(entry, field, problem, suggest(entry.text, names, "choose from " + join(names, ", ")));
}

std::vector<uint32_t> Message::choices(FieldName field, std::span<const FieldName> values, bool lenient) {
  std::vector<uint32_t> all;
  for (const Entry* entry : take(field)) {
    const auto choose = [&](std::string_view given, const auto& matches) {
      const auto value = std::find_if(values.begin(), values.end(), matches);
      if (value != values.end())
        all.push_back(value->number);
      else
        refuse_choice(*entry, field, given, values, lenient);
    };
    const auto given_numbers = entry_numbers(*entry);
    if (!given_numbers) {
      choose(entry->text, [&](FieldName value) { return value.name == entry->text; });
      continue;
    }
    for (const uint64_t given : *given_numbers)
      choose(std::to_string(given), [&](FieldName value) { return value.number == given; });
  }
  return all;
}

void Message::report_unread() {
  const std::vector<std::string> known = names_of(asked_);
  for (const Entry& entry : entries_) {
    if (std::any_of(asked_.begin(), asked_.end(), [&](FieldName field) { return is_field(entry, field); })) continue;
    const std::string name = entry.name.empty() ? std::to_string(entry.number) : entry.name;
    diagnostics_->warn_once(fmt::format("ignoring the unsupported field {}{}", path_, name),
                            entry.name.empty() ? "" : suggest(name, known));
  }
}

}  // namespace sonde::perfetto
