#include "sonde/annotate/choice.h"

#include <algorithm>

#include "sonde/annotate/annotation.h"
#include "sonde/base/text.h"

namespace sonde::annotate {
namespace {

Result<uint32_t> choose_event(const profile::Profile& profile, const std::string& wanted) {
  if (profile.buckets().empty())
    return fail("there are no samples to annotate").with_hint("record for longer, or drop the filters");
  if (wanted.empty()) return profile.first_sampled_event();
  std::vector<std::string> names;
  for (uint32_t event = 0; event < profile.events().size(); ++event) {
    if (profile.totals()[event].samples == 0) continue;
    names.push_back(profile.events()[event].name);
    if (names.back() == wanted || names.back().starts_with(wanted + ':')) return event;
  }
  if (const Result<uint32_t> found = profile.find_event(wanted); found && profile.totals()[*found].samples)
    return *found;
  return fail("there are no samples of an event named '{}'", wanted).with_hint("choose from: " + join(names, ", "));
}

Error no_such_function(const std::string& symbol, const std::vector<std::string>& names) {
  if (symbol.empty()) return fail("no function passes the filters").with_hint("'sonde report' shows what there is");
  const auto longer =
      std::find_if(names.begin(), names.end(), [&](auto& name) { return name.find(symbol) != std::string::npos; });
  return fail("no samples fell in a function named '{}'", symbol)
      .with_hint(longer != names.end()
                     ? fmt::format("did you mean '{}'?", *longer)
                     : suggest(symbol, names, "'sonde report --no-children' lists those that have some"));
}

}  // namespace

Result<Choice> choose(const profile::Profile& profile, const Wanted& wanted) {
  Choice choice{SONDE_TRY(choose_event(profile, wanted.event))};
  std::vector<std::string> names;
  for (const auto& [id, period] : sampled_functions(profile, choice.event, wanted.filter)) {
    const replay::Function& function = profile.frames().function(id);
    names.push_back(function.name);
    const bool named = function.name == wanted.symbol || (function.symbol && function.symbol->name == wanted.symbol);
    const bool heavy = 100.0 * period / profile.totals()[choice.event].period >= wanted.percent_limit;
    if (wanted.symbol.empty() ? heavy : named) choice.functions.push_back(id);
  }
  if (choice.functions.empty()) return no_such_function(wanted.symbol, names);
  return choice;
}

}  // namespace sonde::annotate
