#include "sonde/profile/sort_keys.h"

#include <algorithm>

#include "sonde/base/text.h"
#include "sonde/profile/labels.h"

namespace sonde::profile {
namespace {

struct KeyNames {
  SortKey key;
  std::string_view name, heading;
};

// An abbreviation means the first that it fits.
constexpr KeyNames kKeyNames[] = {{SortKey::kComm, "comm", "Command"},
                                  {SortKey::kPid, "pid", "Pid:Command"},
                                  {SortKey::kTid, "tid", "Tid:Command"},
                                  {SortKey::kTgid, "tgid", "Tgid:Command"},
                                  {SortKey::kObject, "dso", "Shared Object"},
                                  {SortKey::kSymbol, "symbol", "Symbol"},
                                  {SortKey::kCpu, "cpu", "CPU"},
                                  {SortKey::kSourceLine, "srcline", "Source:Line"},
                                  {SortKey::kSourceFile, "srcfile", "Source File"},
                                  {SortKey::kTrace, "trace", "Trace output"},
                                  {SortKey::kParent, "parent", "Parent symbol"},
                                  {SortKey::kTime, "time", "Time"},
                                  {SortKey::kCgroup, kCgroupLabel, "Cgroup"},
                                  {SortKey::kObjectFrom, "dso_from", "Source Shared Object"},
                                  {SortKey::kObjectTo, "dso_to", "Target Shared Object"},
                                  {SortKey::kSymbolFrom, "symbol_from", "Source Symbol"},
                                  {SortKey::kSymbolTo, "symbol_to", "Target Symbol"},
                                  {SortKey::kMispredicted, "mispredict", "Branch Mispredicted"},
                                  {SortKey::kAborted, "abort", "Transaction abort"},
                                  {SortKey::kInTransaction, "in_tx", "Branch in transaction"},
                                  {SortKey::kCycles, "cycles", "Basic Block Cycles"},
                                  {SortKey::kHost, kHostLabel, "Host"},
                                  {SortKey::kService, kServiceLabel, "Service"},
                                  {SortKey::kProcess, kProcessLabel, "Process"},
                                  {SortKey::kUnit, kUnitLabel, "Unit"},
                                  {SortKey::kContainer, kContainerLabel, "Container"},
                                  {SortKey::kLabel, "label", "Labels"}};

constexpr std::pair<std::string_view, Figure> kFigureNames[] = {
    {"overhead", Figure::kSelf},         {"overhead_children", Figure::kChildren},
    {"overhead_sys", Figure::kInKernel}, {"overhead_us", Figure::kInUser},
    {"sample", Figure::kSamples},        {"period", Figure::kPeriod}};

const KeyNames& names_of(SortKey key) { return *std::ranges::find(kKeyNames, key, &KeyNames::key); }

Result<Field> field_named(std::string_view word) {
  std::vector<std::string> names;
  for (const KeyNames& known : kKeyNames) {
    if (!word.empty() && known.name.starts_with(word)) return known.key;
    names.emplace_back(known.name);
  }
  for (const auto& [name, figure] : kFigureNames) {
    if (!word.empty() && name.starts_with(word)) return figure;
    names.emplace_back(name);
  }
  return fail("sonde has no sort key '{}'", word).with_hint(suggest(word, names, "choose from " + join(names, ", ")));
}

}  // namespace

std::vector<SortKey> default_sort_keys() { return {SortKey::kComm, SortKey::kObject, SortKey::kSymbol}; }
std::string_view sort_key_name(SortKey key) { return names_of(key).name; }
std::string_view sort_key_heading(SortKey key) { return names_of(key).heading; }

Result<FieldList> parse_fields(std::string_view text) {
  FieldList list{.adds = text.starts_with('+')};
  constexpr std::string_view kLabelPrefix = "label:";
  for (std::string_view word : split(text.substr(list.adds ? 1 : 0), ',')) {
    word = trim(word);
    const bool names_label = word.starts_with(kLabelPrefix) && word != kLabelPrefix;
    if (names_label) list.labels.emplace_back(word.substr(kLabelPrefix.size()));
    list.fields.push_back(names_label ? Field(SortKey::kLabel) : SONDE_TRY(field_named(word)));
  }
  return list;
}

Result<std::vector<SortKey>> parse_sort_keys(std::string_view text) {
  const FieldList list = SONDE_TRY(parse_fields(text));
  std::vector<SortKey> keys;
  if (list.adds) keys = default_sort_keys();
  for (const Field& field : list.fields)
    if (const SortKey* key = std::get_if<SortKey>(&field); key && std::ranges::find(keys, *key) == keys.end())
      keys.push_back(*key);
  return keys.empty() ? default_sort_keys() : keys;
}

void keep_for_keys(std::span<const SortKey> keys, ProfileOptions& options) {
  for (const SortKey key : keys) {
    options.payloads |= key == SortKey::kTrace;
    std::vector<SortKey>& details = options.shaping.details;
    if (is_detail(key) && std::ranges::find(details, key) == details.end()) details.push_back(key);
    options.cpus |= key == SortKey::kCpu;
    options.threads |= key == SortKey::kPid || key == SortKey::kTid || key == SortKey::kTgid;
    const bool by_line = key == SortKey::kSourceLine || key == SortKey::kSourceFile;
    options.leaf_addresses |= by_line;
    options.stack_addresses |= by_line;
    if (by_line) options.debug_info = std::max(options.debug_info, ProfileOptions::Reading::kLines);
  }
}

Status refuse_label_keys(const ProfileOptions& options) {
  for (const SortKey key : options.shaping.details)
    if (key >= SortKey::kHost && key <= SortKey::kLabel)
      return usage_error("the sort key '{}' is for the files of 'sonde agent'", sort_key_name(key))
          .with_hint("sort by comm, tgid or cgroup");
  return {};
}

}  // namespace sonde::profile
