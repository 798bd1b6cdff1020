#include "sonde/base/settings.h"

#include <algorithm>

#include "sonde/base/text.h"

namespace sonde {

Result<bool> SettingTable::parse_truth(std::string_view text) {
  const std::string word = lower_case(text);
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off" || word.empty()) return false;
  if (const auto number = parse_integer<int>(word)) return *number != 0;
  return fail("'{}' is neither true nor false", text);
}

void SettingTable::lacks(std::string_view keys) {
  for (const std::string_view key : split(keys, ' ')) handlers_.emplace_back(key, nullptr);
}

std::vector<Notice> SettingTable::apply(const Config& config) const {
  std::vector<Notice> warnings;
  for (const auto& [key, handler] : handlers_) {
    const auto entry = config.find(key);
    if (entry == config.end()) continue;
    const Status applied = handler ? handler(entry->second.value)
                                   : fail("sonde does not have that setting").with_hint("see sonde-config(1)");
    if (applied) continue;
    warnings.push_back({fmt::format("{}: {} is not honoured: {}", entry->second.origin, key, applied.error().message),
                        applied.error().hint});
  }
  return warnings;
}

bool SettingTable::honours(std::string_view key) const {
  return std::ranges::any_of(handlers_, [&](const auto& entry) { return entry.first == key && entry.second; });
}

Status SettingTable::try_value(std::string_view key, std::string_view value) const {
  for (const auto& [known, handler] : handlers_)
    if (known == key && handler) SONDE_TRY(handler(value));
  return {};
}

}  // namespace sonde
