// The keys of the config files that a command honours, as a table like that of its options. Options override them.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "sonde/base/config.h"
#include "sonde/base/notice.h"

namespace sonde {

class SettingTable {
 public:
  using Handler = std::function<Status(std::string_view)>;

  void value(const std::string& key, Handler handler) { handlers_.emplace_back(key, std::move(handler)); }
  // `target` is a bool or an optional one.
  template <typename Flag>
  void flag(const std::string& key, Flag& target) {
    parsed(key, target, parse_truth);
  }
  template <typename T, typename Parse>
  void parsed(const std::string& key, T& target, Parse parse) {
    value(key, [&target, parse](std::string_view text) -> Status {
      target = SONDE_TRY(parse(text));
      return {};
    });
  }
  // Keys, with spaces between them, that this command of perf's reads and ours does not.
  void lacks(std::string_view keys);

  // In the order of declaration. A key that is lacking, or whose value is bad, has no effect but a warning.
  std::vector<Notice> apply(const Config& config) const;
  bool empty() const { return handlers_.empty(); }
  bool honours(std::string_view key) const;
  // Fails where the key is honoured and the value is bad.
  Status try_value(std::string_view key, std::string_view value) const;

  static Result<bool> parse_truth(std::string_view text);

 private:
  std::vector<std::pair<std::string, Handler>> handlers_;  // empty for a key that is lacking
};

}  // namespace sonde
