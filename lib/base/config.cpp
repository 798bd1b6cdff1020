#include "sonde/base/config.h"

#include <algorithm>
#include <cctype>
#include <cerrno>

#include "sonde/base/file.h"
#include "sonde/base/replaced_file.h"
#include "sonde/base/text.h"

namespace sonde {
namespace {

bool is_key_character(char c) { return std::isalnum(static_cast<uint8_t>(c)) || c == '-' || c == '_' || c == '.'; }

char unescaped(char letter) {
  if (letter == 'n') return '\n';
  if (letter == 't') return '\t';
  return letter;
}

class ConfigParser {
 public:
  ConfigParser(std::string_view text, std::string_view file_name) : text_(text), file_name_(file_name) {
    at_ = text.size() - without_byte_order_mark(text).size();
  }

  Result<std::vector<ConfigEntry>> parse() {
    std::vector<ConfigEntry> entries;
    for (skip_any(" \t\r\n"); at_ < text_.size(); skip_any(" \t\r\n")) {
      if (peek() == '#' || peek() == ';')
        at_ = std::min(text_.find('\n', at_), text_.size());
      else if (peek() == '[')
        SONDE_TRY(read_section());
      else
        entries.push_back(SONDE_TRY(read_entry()));
    }
    return entries;
  }

 private:
  char peek() const { return at_ < text_.size() ? text_[at_] : '\n'; }
  char take() {
    const char taken = peek();
    ++at_;
    return taken;
  }
  void skip_any(std::string_view characters) { at_ = std::min(text_.find_first_not_of(characters, at_), text_.size()); }
  std::string origin() {
    line_ += std::count(text_.begin() + counted_, text_.begin() + at_, '\n');
    counted_ = at_;
    return fmt::format("{}:{}", file_name_, line_);
  }
  Error mistake(std::string_view what) {
    return fail("{}: {}", origin(), what).with_hint("the syntax is a line '[section]', then lines 'name = value'");
  }
  std::string read_name() {
    const size_t start = at_;
    while (is_key_character(peek())) ++at_;
    return lower_case(text_.substr(start, at_ - start));
  }

  Status read_section() {
    ++at_;
    skip_any(" \t");
    section_ = read_name();
    skip_any(" \t");
    const size_t end = peek() == '"' ? text_.find_first_of("\"\n", at_ + 1) : std::string_view::npos;
    if (end != std::string_view::npos) {
      section_.append(".").append(text_.substr(at_ + 1, end - at_ - 1));
      at_ = end + 1;
    }
    if (section_.empty() || peek() != ']') return mistake("a section's name is not closed with ']'");
    ++at_;
    return {};
  }

  Result<ConfigEntry> read_entry() {
    ConfigEntry entry{.value = "true", .origin = origin(), .begin = at_};
    const std::string name = read_name();
    entry.key = section_.empty() ? name : section_ + '.' + name;
    entry.end = at_;
    skip_any(" \t\r");
    if (name.empty() || std::string_view("=\n#;").find(peek()) == std::string_view::npos)
      return mistake("expected 'name = value'");
    if (peek() != '=') return entry;
    ++at_;
    entry.end = at_;
    skip_any(" \t");
    SONDE_TRY(read_value(entry));
    return entry;
  }

  Status read_value(ConfigEntry& entry) {
    entry.value.clear();
    size_t significant = 0;
    bool quoted = false;
    while (peek() != '\n' && (quoted || (peek() != '#' && peek() != ';'))) {
      const char c = take();
      if (c == '"') {
        quoted = !quoted;
      } else if (c == '\\' && at_ < text_.size()) {
        if (text_.substr(at_).starts_with("\r\n")) ++at_;
        const char escaped = take();
        if (escaped != '\n') entry.value += unescaped(escaped);
      } else {
        entry.value += c;
        if (!quoted && std::isspace(static_cast<uint8_t>(c))) continue;
      }
      significant = entry.value.size();
      entry.end = at_;
    }
    entry.value.resize(significant);
    return quoted ? Status(mistake("a quotation is not closed")) : Status();
  }

  std::string_view text_, file_name_;
  size_t at_ = 0, counted_ = 0, line_ = 1;
  std::string section_;
};

std::string quoted_config_value(std::string_view value) {
  if (!value.empty() && value == trim(value) && value.find_first_of("#;\"\\\n") == std::string_view::npos)
    return std::string(value);
  std::string text = "\"";
  for (const char c : value) {
    if (c == '"' || c == '\\' || c == '\n') text += '\\';
    text += c == '\n' ? 'n' : c;
  }
  return text + '"';
}

}  // namespace

Result<std::vector<ConfigEntry>> parse_config(std::string_view text, std::string_view file_name) {
  return ConfigParser(text, file_name).parse();
}

std::string own_config_path() {
  if (const std::string base = environment("XDG_CONFIG_HOME"); !base.empty()) return base + "/sonde/config";
  if (const std::string home = environment("HOME"); !home.empty()) return home + "/.config/sonde/config";
  return "";
}

Result<Config> load_config() {
  std::string perf_path = environment("PERF_CONFIG");
  if (perf_path.empty() && !environment("HOME").empty()) perf_path = environment("HOME") + "/.perfconfig";
  const std::string system_path =
      environment("PERF_CONFIG").empty() && environment("PERF_CONFIG_NOSYSTEM").empty() ? "/etc/perfconfig" : "";
  Config config;
  for (const std::string& path : {system_path, perf_path, own_config_path()}) {
    if (!path_exists(path)) continue;
    const std::string text = SONDE_TRY(read_file(path));
    for (const ConfigEntry& entry : SONDE_TRY(parse_config(text, path))) config[entry.key] = entry;
  }
  return config;
}

Status store_config(std::string_view key, std::optional<std::string_view> value) {
  const std::string path = own_config_path();
  if (path.empty()) return fail("there is no home folder for the config file").with_hint("set HOME or XDG_CONFIG_HOME");
  std::string text;
  if (path_exists(path)) text = SONDE_TRY(read_file(path));
  text = SONDE_TRY(edit_config(std::move(text), path, key, value));
  SONDE_TRY(make_directories(std::string(directory_name(path))));
  // In place, because such files are often links into a repository of settings.
  return replace_file(path, text, ReplacedFile::Previous::kOverwrite);
}

Result<std::string> normalise_config_key(std::string_view key) {
  const size_t dot = key.rfind('.');
  if (dot == std::string_view::npos || dot == 0 || dot + 1 == key.size() ||
      !std::all_of(key.begin(), key.end(), is_key_character))
    return usage_error("'{}' is not a key", key).with_hint("a key is section.name, such as ftrace.tracer");
  return lower_case(key);
}

Result<std::string> edit_config(std::string text, std::string_view file_name, std::string_view key,
                                std::optional<std::string_view> value) {
  const std::vector<ConfigEntry> entries = SONDE_TRY(parse_config(text, file_name));
  const size_t dot = key.rfind('.');
  for (auto entry = entries.rbegin(); entry != entries.rend(); ++entry) {
    if (entry->key != key) continue;
    const std::string_view old = std::string_view(text).substr(entry->begin, entry->end - entry->begin);
    const std::string line =
        value ? fmt::format("{} = {}", trim(old.substr(0, old.find('='))), quoted_config_value(*value)) : "";
    text.replace(entry->begin, entry->end - entry->begin, line);
    if (value) return text;
  }
  if (!value) return text;
  if (!text.empty() && text.back() != '\n') text += '\n';
  if (trim(text).ends_with('\\')) text += '\n';  // or the last value would continue into the new section
  return text + fmt::format("[{}]\n\t{} = {}\n", key.substr(0, dot), key.substr(dot + 1), quoted_config_value(*value));
}

}  // namespace sonde
