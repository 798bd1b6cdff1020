#include "sonde/profile/sort_keys.h"

#include <algorithm>

#include "sonde/base/text.h"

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
                                  {SortKey::kTrace, "trace", "Trace output"}};

const KeyNames& names_of(SortKey key) { return *std::ranges::find(kKeyNames, key, &KeyNames::key); }

Result<SortKey> key_named(std::string_view word) {
  std::vector<std::string> names;
  for (const KeyNames& known : kKeyNames) {
    if (!word.empty() && known.name.starts_with(word)) return known.key;
    names.emplace_back(known.name);
  }
  return fail("sonde has no sort key '{}'", word).with_hint(suggest(word, names, "choose from " + join(names, ", ")));
}

}  // namespace

std::vector<SortKey> default_sort_keys() { return {SortKey::kComm, SortKey::kObject, SortKey::kSymbol}; }
std::string_view sort_key_name(SortKey key) { return names_of(key).name; }
std::string_view sort_key_heading(SortKey key) { return names_of(key).heading; }

Result<std::vector<SortKey>> parse_sort_keys(std::string_view text) {
  std::vector<SortKey> keys;
  if (text.starts_with('+')) {
    keys = default_sort_keys();
    text.remove_prefix(1);
  }
  for (const std::string_view piece : split(text, ',')) {
    const std::string_view word = trim(piece);
    if (word == "overhead" || word == "overhead_children") continue;  // rows are always in that order
    const SortKey key = SONDE_TRY(key_named(word));
    if (std::find(keys.begin(), keys.end(), key) == keys.end()) keys.push_back(key);
  }
  return keys.empty() ? default_sort_keys() : keys;
}

void keep_for_keys(std::span<const SortKey> keys, ProfileOptions& options) {
  for (const SortKey key : keys) {
    options.payloads |= key == SortKey::kTrace;
    options.cpus |= key == SortKey::kCpu;
    options.threads |= key == SortKey::kPid || key == SortKey::kTid || key == SortKey::kTgid;
    const bool by_line = key == SortKey::kSourceLine || key == SortKey::kSourceFile;
    options.leaf_addresses |= by_line;
    options.stack_addresses |= by_line;
    if (by_line) options.debug_info = std::max(options.debug_info, ProfileOptions::Reading::kLines);
  }
}

}  // namespace sonde::profile
