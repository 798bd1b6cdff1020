#include "sonde/base/text.h"
#include "sonde/profile/histogram.h"

namespace sonde::profile {
namespace {

struct KeyNames {
  std::string_view name, heading;
};

// In the order of SortKey.
constexpr KeyNames kKeyNames[] = {{"comm", "Command"},      {"pid", "Pid:Command"},     {"tid", "Tid:Command"},
                                  {"tgid", "Tgid:Command"}, {"dso", "Shared Object"},   {"symbol", "Symbol"},
                                  {"cpu", "CPU"},           {"srcline", "Source:Line"}, {"srcfile", "Source File"},
                                  {"trace", "Trace output"}};

}  // namespace

std::string_view sort_key_name(SortKey key) { return kKeyNames[static_cast<size_t>(key)].name; }
std::string_view sort_key_heading(SortKey key) { return kKeyNames[static_cast<size_t>(key)].heading; }

Result<std::vector<SortKey>> parse_sort_keys(std::string_view text) {
  std::vector<SortKey> keys;
  if (text.starts_with('+')) {
    keys = HistogramOptions().keys;
    text.remove_prefix(1);
  }
  std::vector<std::string> names;
  for (const KeyNames& key : kKeyNames) names.emplace_back(key.name);
  for (const std::string_view piece : split(text, ',')) {
    const std::string_view word = trim(piece);
    if (word == "overhead" || word == "overhead_children") continue;  // rows are always in that order
    const auto found =
        std::find_if(names.begin(), names.end(), [&](auto& name) { return !word.empty() && name.starts_with(word); });
    if (found == names.end())
      return fail("sonde has no sort key '{}'", word)
          .with_hint(suggest(word, names, "choose from " + join(names, ", ")));
    const auto key = static_cast<SortKey>(found - names.begin());
    if (std::find(keys.begin(), keys.end(), key) == keys.end()) keys.push_back(key);
  }
  return keys.empty() ? HistogramOptions().keys : keys;
}

void keep_for_keys(std::span<const SortKey> keys, ProfileOptions& options) {
  for (const SortKey key : keys) {
    options.payloads |= key == SortKey::kTrace;
    options.cpus |= key == SortKey::kCpu;
    options.threads |= key == SortKey::kPid || key == SortKey::kTid || key == SortKey::kTgid;
    if (key == SortKey::kSourceLine || key == SortKey::kSourceFile)
      options.leaf_addresses = options.stack_addresses = true;
  }
}

}  // namespace sonde::profile
