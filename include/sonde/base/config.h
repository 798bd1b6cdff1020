// Settings from /etc/perfconfig and ~/.perfconfig, overridden by sonde's own file of the same syntax.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sonde/base/result.h"

namespace sonde {

struct ConfigEntry {
  std::string key;  // "section.name", in lower case
  std::string value;
  std::string origin;         // "FILE:LINE"
  size_t begin = 0, end = 0;  // of "name = value" in the file's text
};

using Config = std::map<std::string, ConfigEntry, std::less<>>;

// $XDG_CONFIG_HOME/sonde/config, else ~/.config/sonde/config; "" where there is no home.
std::string own_config_path();
// Missing files are no error.
Result<Config> load_config();
// Sets a key in sonde's own file, or removes it where there is no value.
Status store_config(std::string_view key, std::optional<std::string_view> value);

Result<std::vector<ConfigEntry>> parse_config(std::string_view text, std::string_view file_name);
// The text with `key` set, or removed where there is no value. Comments and other keys stay as they are.
Result<std::string> edit_config(std::string text, std::string_view file_name, std::string_view key,
                                std::optional<std::string_view> value);
// Checks the form "section.name", and folds the case.
Result<std::string> normalise_config_key(std::string_view key);

}  // namespace sonde
