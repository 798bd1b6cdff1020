// What the rows of a histogram can be told apart by.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include <variant>
#include "sonde/profile/profile.h"

namespace sonde::profile {

// As in perf, kPid tells threads apart. kTgid is the process.
enum class SortKey : uint8_t {
  kComm,
  kPid,
  kTid,
  kTgid,
  kObject,
  kSymbol,
  kCpu,
  kSourceLine,
  kSourceFile,
  kTrace,
  // From here on they are Shaping::details.
  kParent,
  kTime,
  kCgroup,
  // These six are labels of a pprof profile's samples.
  kHost,
  kService,
  kProcess,
  kUnit,
  kContainer,
  kLabel,
  // And from here on they are of branches.
  kObjectFrom,
  kObjectTo,
  kSymbolFrom,
  kSymbolTo,
  kMispredicted,
  kAborted,
  kInTransaction,
  kCycles
};
constexpr bool is_detail(SortKey key) { return key >= SortKey::kParent; }
constexpr bool is_of_branch(SortKey key) { return key >= SortKey::kObjectFrom; }

// What is added up for a row.
enum class Figure : uint8_t { kSelf, kChildren, kSamples, kPeriod, kInKernel, kInUser };
// A column of a table, or something to order its rows by.
using Field = std::variant<SortKey, Figure>;

struct FieldList {
  std::vector<Field> fields;
  bool adds = false;                // to the usual ones, as with "+pid"
  std::vector<std::string> labels;  // of "label:KEY"
};
Result<FieldList> parse_fields(std::string_view text);

std::vector<SortKey> default_sort_keys();
// Leaves out the figures.
Result<std::vector<SortKey>> parse_sort_keys(std::string_view text);
std::string_view sort_key_name(SortKey key);     // "dso"
std::string_view sort_key_heading(SortKey key);  // "Shared Object"
// Turns on what the profile must keep for these keys.
void keep_for_keys(std::span<const SortKey> keys, ProfileOptions& options);
// For samples that have no labels, as those of a recording. Fails where a key needs them.
Status refuse_label_keys(const ProfileOptions& options);

}  // namespace sonde::profile
