#include "sonde/agent/owner.h"

#include <algorithm>
#include <cctype>

#include "sonde/base/escape.h"
#include "sonde/base/text.h"

namespace sonde::agent {
namespace {

constexpr std::string_view kServiceEnding = ".service";

bool is_unit_name(std::string_view name) {
  constexpr std::string_view kEndings[] = {kServiceEnding, ".scope", ".socket", ".mount", ".swap"};
  return std::ranges::any_of(kEndings, [&](std::string_view ending) { return name.ends_with(ending); });
}

// Docker, containerd, CRI-O and Podman all have an id of 64 digits, alone or as in "docker-ID.scope".
std::string_view container_in(std::string_view name) {
  constexpr std::string_view kLxcPrefix = "lxc.payload.", kScopeEnding = ".scope";
  constexpr size_t kIdDigits = 64;
  if (name.starts_with(kLxcPrefix)) return name.substr(kLxcPrefix.size());
  if (name.find("-conmon-") != std::string_view::npos) return {};  // it watches the container from outside
  if (name.ends_with(kScopeEnding)) name.remove_suffix(kScopeEnding.size());
  const std::string_view digits = name.substr(name.find_last_not_of("0123456789abcdef") + 1);
  return digits.size() == kIdDigits ? digits : std::string_view();
}

}  // namespace

// Instances of a template, such as one for each connection, are one service.
std::string_view Owner::service() const {
  if (is_kernel) return "kernel";
  if (!container.empty() || !unit.ends_with(kServiceEnding)) return process;
  std::string_view name = unit.substr(0, unit.size() - kServiceEnding.size());
  return take_until(name, '@');
}

Owner owner_of(std::string_view process, std::string_view cgroup, bool is_kernel_thread) {
  // "kworker/3:1-events" is one of many, which come and go.
  Owner owner{.process = is_kernel_thread ? take_until(process, '/') : process,
              .cgroup = cgroup,
              .is_kernel = is_kernel_thread};
  while (!cgroup.empty()) {
    const std::string_view name = take_until(cgroup, '/');
    if (is_unit_name(name)) owner.unit = name;
    if (const std::string_view container = container_in(name); !container.empty()) owner.container = container;
  }
  return owner;
}

std::string_view cgroup_in(std::string_view text) {
  std::string_view path;
  while (!text.empty()) {
    std::string_view line = take_until(text, '\n');
    take_until(line, ':');
    const std::string_view controllers = take_until(line, ':');
    if ((controllers.empty() || controllers == "name=systemd") && line.size() > path.size()) path = line;
  }
  return path;
}

Result<profile::Label> parse_users_label(std::string_view text) {
  constexpr size_t kLongestKey = 128;
  std::string_view value = text;
  const std::string_view key = profile::usual_label_key(take_until(value, '='));
  if (key.empty() || value.empty()) return usage_error("'{}' is not KEY=VALUE", text).with_hint("write, say, env=prod");
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) || c == '_'; };
  if (!std::ranges::all_of(key, is_plain) || std::isdigit(static_cast<unsigned char>(key[0])) ||
      key.starts_with("__") || key.size() > kLongestKey)
    return usage_error("the stores take no label named '{}'", key)
        .with_hint("use letters, digits and '_', and start with a letter");
  if (profile::is_process_label(key))
    return usage_error("the agent sets the label '{}' itself", key).with_hint("choose another key");
  if (value.size() > kLongestLabelValue || printable(value) != value)
    return usage_error("the value of '{}' must be printable UTF-8 of at most {} bytes", key, kLongestLabelValue);
  return profile::Label{std::string(key), std::string(value)};
}

}  // namespace sonde::agent
