#include "sonde/base/config.h"

#include "sonde/base/escape.h"
#include "sonde/tracefs/function_tracer.h"
#include "support/command.h"

namespace sonde::cmd {
namespace {

// Whether any honours the key. Fails where one would refuse the value.
Result<bool> try_in_each_command(const std::string& key, std::string_view value) {
  bool is_honoured = false;
  for (const CommandInfo& info : all_commands()) {
    const std::unique_ptr<Command> command = info.create();
    SettingTable settings;
    command->declare_settings(settings);
    if (const Status tried = settings.try_value(key, value); !tried)
      return usage_error("{}: {}", key, tried.error().message).with_hint(tried.error().hint);
    is_honoured |= settings.honours(key);
  }
  return is_honoured;
}

class ConfigCommand : public Command {
 public:
  void declare(OptionTable& options) override {
    options.flag({'l', "list", "", "list every key (the default with no arguments)"}, list_);
    options.flag({0, "show-origin", "", "say which file and line each value comes from"}, show_origin_);
    options.flag({0, "unset", "", "remove the named keys from sonde's own file"}, unset_);
    options.action({0, "user", "", "use the user's files, as sonde always does"}, [] {});
    options.lacks("--system");
    options.allow_options_after_operands();
  }

  Result<int> run(Invocation& invocation) override {
    Console& console = invocation.console;
    if (list_ && !invocation.operands.empty()) return usage_error("--list takes no keys");
    if (unset_ && invocation.operands.empty()) return usage_error("--unset needs a key");
    if (invocation.operands.empty())
      for (const auto& [key, entry] : SONDE_TRY(load_config())) show(entry, console);
    for (const std::string& operand : invocation.operands) {
      std::string_view value = operand;
      const std::string key = SONDE_TRY(normalise_config_key(take_until(value, '=')));
      const bool assigns = operand.find('=') != std::string::npos;
      if (assigns && unset_) return usage_error("--unset takes keys without values");
      if (assigns)
        SONDE_TRY(set(key, value, console));
      else if (unset_)
        SONDE_TRY(store_config(key, std::nullopt));
      else
        SONDE_TRY(query(key, console));
    }
    return 0;
  }

 private:
  void show(const ConfigEntry& entry, Console& console) const {
    if (show_origin_) console.out().print("{}\t", printable(entry.origin));
    console.out().print("{}={}\n", printable(entry.key), printable(entry.value));
  }

  Status query(const std::string& key, Console& console) const {
    const Config config = SONDE_TRY(load_config());
    if (!config.contains(key))
      return fail("{} is not set", key).with_hint(fmt::format("set it with: sonde config {}=VALUE", key));
    show(config.at(key), console);
    return {};
  }

  static Status set(const std::string& key, std::string_view value, Console& console) {
    const std::string known(tracefs::kTracerConfigKey);
    if (key == known)
      SONDE_TRY(tracefs::parse_tracer(value));
    else if (key != kCacheFolderKey && !SONDE_TRY(try_in_each_command(key, value)))
      console.warn(fmt::format("no sonde command reads {}", key),
                   suggest(key, {known}, "sonde-config(1) lists the keys"));
    return store_config(key, value);
  }

  bool list_ = false, show_origin_ = false, unset_ = false;
};

}  // namespace

CommandInfo config_command() {
  return {"config", "List and set configuration keys", "[--list]\nSECTION.NAME[=VALUE]...\n--unset SECTION.NAME...",
          create<ConfigCommand>};
}

}  // namespace sonde::cmd
