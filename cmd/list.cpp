#include <algorithm>

#include "sonde/capture/catalog.h"
#include "sonde/capture/choice.h"
#include "sonde/probe/listings.h"
#include "support/command.h"
#include "support/profile_input.h"

namespace sonde::cmd {
namespace {

class List : public Command {
 public:
  void declare(OptionTable& options) override {
    options.allow_options_after_operands();
    options.flag({'d', "desc", "", "describe vendor events (the default)"}, style_.describes);
    options.flag({'j', "json", "", "print a JSON array"}, style_.json);
    options.flag({0, "raw-dump", "", "print only the names"}, style_.names_only);
    options.flag({'v', "long-desc", "", "print descriptions, which are never cut"}, style_.describes);
    options.flag({0, "details", "", "add the terms that a PMU's event stands for"}, style_.details);
    options.text({0, "unit", "PMU", "only the events of this PMU"}, pmu_);
    options.text({'o', "output", "FILE", "write there, and not to standard output"}, output_);
    options.needless({0, "deprecated", "", "leave out no event (sonde never does)"});
    options.lacks("--cputype --debug");
  }

  Result<int> run(Invocation& invocation) override {
    Console& console = invocation.console;
    capture::Catalog catalog = SONDE_TRY(search(invocation.operands));
    console.show(catalog.notices);
    if (!pmu_.empty()) std::erase_if(catalog.entries, [this](const auto& entry) { return entry.event.pmu != pmu_; });
    if (!pmu_.empty() && catalog.entries.empty())
      return fail("no PMU '{}' has such events", pmu_).with_hint("'sonde list pmu' shows those that do");
    SONDE_TRY(check_result_path(output_, {}));
    if (output_ == "-") console.start_pager();
    SONDE_TRY(write_result(output_, console, [&](Output& out) {
      capture::print_catalog(catalog, style_, out);
      return Status();
    }));
    return 0;
  }

 private:
  static Result<capture::Catalog> search(const std::vector<std::string>& words) {
    std::vector<std::string> others;
    std::vector<capture::Catalog::Entry> markers;
    for (const std::string& word : words) {
      if (word.starts_with("usdt:"))
        std::ranges::move(SONDE_TRY(probe::list_markers(word)), std::back_inserter(markers));
      else
        others.push_back(word);
    }
    capture::Catalog catalog;
    if (words.empty() || !others.empty())
      catalog = SONDE_TRY(capture::search_events(others, capture::host_event_sources()));
    std::ranges::move(markers, std::back_inserter(catalog.entries));
    return catalog;
  }

  capture::CatalogStyle style_;
  std::string pmu_, output_ = "-";
};

}  // namespace

CommandInfo list_command() {
  return {"list", "List the events that this machine has",
          "[OPTIONS] [hw|sw|cache|tool|pmu|vendor|tracepoint|usdt:PATH|PATTERN]...", create<List>};
}

}  // namespace sonde::cmd
