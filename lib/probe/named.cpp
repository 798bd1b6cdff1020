#include "sonde/probe/named.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <set>

#include "sonde/base/text.h"

namespace sonde::probe {
namespace {

std::string_view events_file(bool is_kernel) { return is_kernel ? "kprobe_events" : "uprobe_events"; }

std::string place_text(const Probe& probe, const Site& site) {
  if (probe.path.empty()) return fmt::format("{}+{}", site.symbol, site.offset);
  const std::string place = fmt::format("{}:{:#x}", probe.path, site.offset);
  return site.semaphore_offset ? fmt::format("{}({:#x})", place, site.semaphore_offset) : place;
}

}  // namespace

std::string Definition::text() const {
  std::string line = fmt::format("{}:{}/{} {}", is_return ? 'r' : 'p', group, event, place);
  for (const std::string& argument : arguments) line += ' ' + argument;
  return line;
}

Result<std::vector<Definition>> definitions_of(const Probe& probe) {
  if (probe.path.find_first_of(" \t\n#") != std::string::npos)
    return fail("the kernel cannot name a probe in '{}', for the space or '#' in its path", probe.path)
        .with_hint("make a hard link to it, or use 'sonde record -e uprobe:...'");
  std::vector<Definition> definitions;
  for (const Site& site : probe.sites) {
    Definition definition{probe.group, probe.event, probe.path.empty(), probe.is_return, place_text(probe, site)};
    for (size_t field = 0; field < probe.fields.size(); ++field) {
      const std::string& name = probe.fields[field];
      Result<std::string> text = fetch_text(site.values[field], probe.machine);
      if (!text) return text.take_error().within(fmt::format("'{}' of {}", name, probe.name()));
      definition.arguments.push_back(name.empty() ? *text : fmt::format("{}={}", name, *text));
    }
    definitions.push_back(std::move(definition));
  }
  return definitions;
}

std::vector<Definition> parse_definitions(std::string_view text, bool is_kernel) {
  std::vector<Definition> definitions;
  for (const std::string_view line : split(text, '\n')) {
    const std::vector<std::string_view> words = split(trim(line), ' ');
    if (words.size() < 2) continue;
    std::string_view name = words[0];
    const std::string_view kind = take_until(name, ':');  // after 'r', how many calls may be open at once
    const std::string_view group = take_until(name, '/');
    if ((kind != "p" && !kind.starts_with('r')) || name.empty()) continue;
    definitions.push_back({std::string(group),
                           std::string(name),
                           is_kernel,
                           kind != "p",
                           std::string(words[1]),
                           {words.begin() + 2, words.end()}});
  }
  return definitions;
}

Result<std::vector<Definition>> NamedProbes::list() const {
  std::vector<Definition> all;
  // Reading any file tells a lack of privileges from a kernel that lacks one kind of probe.
  if (!tracefs_.has(events_file(true))) SONDE_TRY(tracefs_.read(events_file(false)));
  for (const bool is_kernel : {true, false}) {
    if (!tracefs_.has(events_file(is_kernel))) continue;
    for (Definition& definition : parse_definitions(SONDE_TRY(tracefs_.read(events_file(is_kernel))), is_kernel))
      all.push_back(std::move(definition));
  }
  return all;
}

Status NamedProbes::claim_names(std::vector<Probe>& probes, bool renames) const {
  std::set<std::string> taken;
  for (const Definition& definition : SONDE_TRY(list())) taken.insert(definition.name());
  for (Probe& probe : probes) {
    const auto is_taken = [&](const std::string& event) {
      return taken.contains(probe.group + ':' + event) || tracefs_.has(fmt::format("events/{}/{}", probe.group, event));
    };
    if (is_taken(probe.event) && !renames)
      return fail("the event {} exists already", probe.name())
          .with_hint("delete it with -d, add another with -f, or write NAME= before the probe");
    make_name_unique(probe.event, is_taken);
    taken.insert(probe.name());
  }
  return {};
}

// Without O_APPEND, the kernel would delete every probe.
Status NamedProbes::write(bool is_kernel, const std::string& line) const {
  Result<UniqueFd> file = open_file(tracefs_.path(events_file(is_kernel)), O_WRONLY | O_APPEND);
  if (file) return write_all(file->get(), line + '\n');
  if (file.error().code != ENOENT)
    return tracefs::Tracefs::explain(file.error().code, fmt::format("open {}", events_file(is_kernel)));
  return fail("this kernel has no {}probes", is_kernel ? 'k' : 'u')
      .with_hint(fmt::format("use one built with CONFIG_{}PROBE_EVENTS", is_kernel ? 'K' : 'U'));
}

// The log has a line with the complaint, and then one with the command. Empty where it says nothing of this one.
std::string NamedProbes::last_complaint(const Definition& definition) const {
  constexpr std::string_view kLabel = "error: ";
  const std::string log = tracefs_.read("error_log").value_or("");
  const size_t label = log.rfind(kLabel);
  if (label == std::string::npos) return "";
  std::string_view rest = std::string_view(log).substr(label + kLabel.size());
  const std::string_view complaint = take_until(rest, '\n');
  return rest.find(definition.text()) == std::string_view::npos ? "" : std::string(complaint);
}

Status NamedProbes::add(const std::vector<Definition>& definitions) const {
  std::vector<const Definition*> made;
  for (const Definition& definition : definitions) {
    Status written = write(definition.is_kernel, definition.text());
    if (written) {
      if (made.empty() || made.back()->name() != definition.name()) made.push_back(&definition);
      continue;
    }
    Error error = written.take_error();
    if (error.hint.empty()) {
      const std::string complaint = last_complaint(definition);
      error =
          fail("the kernel refuses '{}': {}", definition.text(), complaint.empty() ? errno_text(error.code) : complaint)
              .with_hint("it cannot probe every function or instruction: try one nearby");
    }
    for (const Definition* earlier : made)
      if (const Status removed = remove(*earlier); !removed) error.message += "; " + removed.error().message;
    return error;
  }
  return {};
}

Status NamedProbes::remove(const Definition& definition) const {
  Status written = write(definition.is_kernel, fmt::format("-:{}/{}", definition.group, definition.event));
  if (written || !written.error().hint.empty()) return written;
  const int code = written.error().code;
  return system_error(code, "cannot delete {}", definition.name())
      .with_hint(code == EBUSY ? "stop what is recording it" : "");
}

}  // namespace sonde::probe
