#include <set>

#include "sonde/base/escape.h"
#include "sonde/probe/listings.h"
#include "support/command.h"

namespace sonde::cmd {
namespace {

class ProbeCommand : public Command {
 public:
  void declare(OptionTable& options) override {
    options.allow_options_after_operands();
    options.list({'a', "add", "PROBE", "define a probe: [EVENT=]FUNCTION[:LINE|+OFFSET|%return] [ARGUMENT...]"},
                 added_);
    options.list({'d', "del", "[GROUP:]EVENT", "delete the probes that match"}, deleted_);
    options.optional_value({'l', "list", "[GROUP:]EVENT", "list the probes that are defined"}, keeping(listed_));
    options.list({'D', "definition", "PROBE", "print what would be written to tracefs"}, defined_);
    options.text({'L', "line", "FUNCTION|FILE[:LINES]", "show which lines can be probed"}, lines_);
    options.list({'V', "vars", "POINT", "show the variables that a probe can fetch there"}, variables_at_);
    options.optional_value({'F', "funcs", "FILTER", "list the functions"}, keeping(functions_));
    options.text({'x', "exec", "PATH", "the program or library; without it, the kernel"}, image_.program);
    options.text({'k', "vmlinux", "PATH", "the kernel's file with DWARF"}, image_.vmlinux);
    options.text({'m', "module", "NAME", "look only in this loaded module"}, image_.module);
    options.text({'s', "source", "FOLDER", "where the sources are now"}, image_.source);
    options.value({0, "target-ns", "PID", "take -x from this process's mount namespace"}, [this](std::string_view pid) {
      image_.root = fmt::format("/proc/{}/root", pid);
      return parse_integer<unsigned>(pid) && path_exists(image_.root) ? Status() : fail("there is no process {}", pid);
    });
    options.flag({'f', "force", "", "add a probe under a new name where its own is in use"}, force_);
    options.flag({'n', "dry-run", "", "add and delete nothing"}, is_dry_run_);
    options.flag({0, "no-inlines", "", "leave out the inlined copies of a function"}, no_inlines_);
    options.number({0, "max-probes", "N", "the most places that one probe may have (128)"}, limits_.most_places);
    options.flag({0, "externs", "", "with -V, global variables too"}, externs_);
    options.text({0, "filter", "FILTER", "with -V and -F, only these names"}, filter_);
    options.flag({0, "demangle", "", "with -F, show C++ and Rust names as written (the default)"}, demangles_);
    options.flag({0, "json", "", "print -l, -F, -L or -V as JSON"}, json_);
    options.lacks("--cache --range --demangle-kernel --symfs --bootconfig");
  }

  Result<int> run(Invocation& invocation) override {
    Console& console = invocation.console;
    SONDE_TRY(take_operands(invocation.operands));
    SONDE_TRY(check_choice());
    limits_.inlined = !no_inlines_;
    if (!deleted_.empty()) SONDE_TRY(remove(console));
    if (!added_.empty()) SONDE_TRY(add(console));
    if (!defined_.empty()) SONDE_TRY(print_definitions(console));
    if (has_listing()) SONDE_TRY(list(console));
    return 0;
  }

 private:
  static OptionTable::OptionalHandler keeping(std::optional<std::string>& target) {
    return [&target](std::optional<std::string_view> text) {
      target = text.value_or("");
      return Status();
    };
  }

  bool has_listing() const { return listed_ || functions_ || !lines_.empty() || !variables_at_.empty(); }

  // As in perf, they are the words of one probe, after the program if the first is a full path.
  Status take_operands(std::vector<std::string> words) {
    if (!words.empty() && image_.program.empty() && words[0].starts_with('/') && path_exists(words[0])) {
      image_.program = words[0];
      words.erase(words.begin());
    }
    if (!words.empty() && (has_listing() || !defined_.empty()))
      return usage_error("unexpected argument '{}'", words[0]).with_hint("put a probe and its arguments in quotes");
    if (!words.empty()) added_.push_back(join(words, " "));
    return {};
  }

  Status check_choice() const {
    const int jobs = (!added_.empty() || !deleted_.empty()) + !defined_.empty() + listed_.has_value() +
                     functions_.has_value() + !lines_.empty() + !variables_at_.empty();
    if (jobs == 0)
      return usage_error("there is nothing to do").with_hint("name a function to probe, or see 'sonde probe -h'");
    if (jobs > 1) return usage_error("-l, -D, -F, -L and -V exclude each other, and adding and deleting");
    if (json_ && !has_listing()) return usage_error("--json is for -l, -F, -L and -V");
    if (!image_.program.empty() && (!image_.vmlinux.empty() || !image_.module.empty()))
      return usage_error("-k and -m are for the kernel, so they cannot go with -x");
    if (!image_.root.empty() && !image_.program.starts_with('/'))
      return usage_error("--target-ns needs -x with a full path");
    return {};
  }

  Result<std::vector<probe::Probe>> look_up(const std::vector<std::string>& texts, bool must_run,
                                            const Console& console) const {
    std::vector<probe::Spec> specs;
    specs.reserve(texts.size());
    for (const std::string& text : texts) specs.push_back(SONDE_TRY(probe::parse_spec(text)));
    const std::unique_ptr<probe::Image> image = SONDE_TRY(probe::Image::open(image_));
    if (must_run && !image->can_be_probed())
      return fail("{} is not the kernel that is running", image_.vmlinux).with_hint("-D prints its definitions");
    std::vector<probe::Probe> probes;
    std::vector<Notice> notices;
    for (const probe::Spec& spec : specs)
      for (probe::Probe& found :
           SONDE_TRY(probe::resolve(spec, *image, limits_, probe::Arguments::kAsWritten, notices)))
        probes.push_back(std::move(found));
    console.show(notices);
    return probes;
  }

  static Result<std::vector<probe::Definition>> definitions_of(const std::vector<probe::Probe>& probes) {
    std::vector<probe::Definition> all;
    for (const probe::Probe& each : probes)
      for (probe::Definition& definition : SONDE_TRY(probe::definitions_of(each))) all.push_back(std::move(definition));
    return all;
  }

  Status print_definitions(Console& console) const {
    for (const probe::Definition& definition : SONDE_TRY(definitions_of(SONDE_TRY(look_up(defined_, false, console)))))
      console.out().print("{}\n", printable(definition.text()));
    return {};
  }

  Status add(Console& console) const {
    std::vector<probe::Probe> probes = SONDE_TRY(look_up(added_, true, console));
    const probe::NamedProbes named(SONDE_TRY(tracefs::Tracefs::open()));
    SONDE_TRY(named.claim_names(probes, force_));
    const std::vector<probe::Definition> definitions = SONDE_TRY(definitions_of(probes));
    if (!is_dry_run_) SONDE_TRY(named.add(definitions));
    if (console.quiet) return {};
    Output& out = console.out();
    out.print("{} new event{}:\n", is_dry_run_ ? "Would add" : "Added", definitions.size() > 1 ? "s" : "");
    probe::list_definitions(definitions, {out});
    if (!is_dry_run_)
      out.print("\nYou can now use it in all perf tools, such as:\n\n\t{} record -e {} -aR sleep 1\n\n",
                console.as_perf ? "perf" : "sonde", probes.back().name());
    return {};
  }

  static Result<std::vector<probe::Definition>> matching(const probe::NamedProbes& named, const std::string& pattern) {
    const probe::Filter filter = SONDE_TRY(probe::Filter::parse(pattern));
    std::vector<probe::Definition> all = SONDE_TRY(named.list());
    std::erase_if(all, [&](const probe::Definition& each) { return !filter.matches({each.event, each.name()}); });
    return all;
  }

  Status remove(Console& console) const {
    const probe::NamedProbes named(SONDE_TRY(tracefs::Tracefs::open()));
    const std::string pattern = join(deleted_, " | ");
    std::set<std::string> removed;
    for (const probe::Definition& definition : SONDE_TRY(matching(named, pattern))) {
      if (!removed.insert(definition.name()).second) continue;
      if (!is_dry_run_) SONDE_TRY(named.remove(definition));
      if (!console.quiet)
        console.out().print("{} event: {}\n", is_dry_run_ ? "Would remove" : "Removed", definition.name());
    }
    // To replace a probe, people delete and add it in one command.
    if (!removed.empty() || !added_.empty()) return {};
    return fail("no probe matches '{}'", pattern).with_hint("'sonde probe -l' lists them");
  }

  Status list(Console& console) const {
    const probe::Listing to{console.out(), json_};
    if (listed_) {
      const probe::NamedProbes named(SONDE_TRY(tracefs::Tracefs::open()));
      probe::list_definitions(SONDE_TRY(matching(named, listed_->empty() ? "*" : *listed_)), to);
      return {};
    }
    std::string wanted = functions_.value_or("").empty() ? filter_ : *functions_;
    if (wanted.empty()) wanted = functions_ ? "!_*" : "!__k???tab_* & !__crc_*";
    const probe::Filter filter = SONDE_TRY(probe::Filter::parse(wanted));
    std::vector<probe::Point> points;
    for (const std::string& text : variables_at_) {
      const probe::Spec spec = SONDE_TRY(probe::parse_spec(text));
      if (!spec.arguments.empty()) return usage_error("-V takes a place without arguments");
      points.push_back(spec.point);
    }
    const std::unique_ptr<probe::Image> image = SONDE_TRY(probe::Image::open(image_));
    console.start_pager();
    if (!lines_.empty()) return probe::list_lines(SONDE_TRY(probe::parse_line_range(lines_)), *image, to);
    if (!points.empty()) return probe::list_variables(points, *image, limits_, filter, externs_, to);
    probe::list_functions(*image, filter, demangles_, to);
    return {};
  }

  std::vector<std::string> added_, deleted_, defined_, variables_at_;
  std::optional<std::string> listed_, functions_;
  std::string lines_, filter_;
  probe::ImageOptions image_;
  probe::SearchLimits limits_;
  bool force_ = false, is_dry_run_ = false, no_inlines_ = false, externs_ = false, demangles_ = true, json_ = false;
};

}  // namespace

CommandInfo probe_command() {
  return {"probe", "Define tracepoints on functions and lines of the kernel or a program",
          "[OPTIONS] PROBE [ARGUMENT...]\n[OPTIONS] -d [GROUP:]EVENT\n-l [[GROUP:]EVENT]\n[OPTIONS] -F | -L LINES | -V "
          "POINT",
          create<ProbeCommand>};
}

}  // namespace sonde::cmd
