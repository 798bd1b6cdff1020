#include "sonde/capture/catalog.h"
#include "sonde/capture/choice.h"
#include "support/command.h"

namespace sonde::cmd {
namespace {

class List : public Command {
 public:
  void declare(OptionTable& options) override {
    options.allow_options_after_operands();
    options.flag({'d', "desc", "", "describe vendor events (the default)"}, style_.describes);
    options.flag({'j', "json", "", "print a JSON array"}, style_.json);
    options.flag({0, "raw-dump", "", "print only the names"}, style_.names_only);
    options.lacks("--long-desc --cputype --unit --debug --deprecated --details -o --output");
  }

  Result<int> run(Invocation& invocation) override {
    Console& console = invocation.console;
    const capture::Catalog catalog =
        SONDE_TRY(capture::search_events(invocation.operands, capture::host_event_sources()));
    console.show(catalog.notices);
    console.start_pager();
    capture::print_catalog(catalog, style_, console.out());
    return 0;
  }

 private:
  capture::CatalogStyle style_;
};

}  // namespace

CommandInfo list_command() {
  return {"list", "List the events that this machine has", "[OPTIONS] [hw|sw|cache|pmu|vendor|tracepoint|PATTERN]...",
          create<List>};
}

}  // namespace sonde::cmd
