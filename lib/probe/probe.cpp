#include "sonde/probe/probe.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "registers.h"
#include "sonde/base/text.h"
#include "spots.h"

namespace sonde::probe {
namespace {

// "probe_libc" for libc.so.6, as in perf.
std::string group_for(const Spot& spot, const Image& image) {
  if (spot.marker) return as_identifier("sdt_" + spot.marker->provider);
  if (image.is_kernel()) return "probe";
  const std::string_view file = base_name(image.path());
  const auto end =
      std::ranges::find_if(file, [](unsigned char letter) { return !std::isalnum(letter) && letter != '_'; });
  return as_identifier("probe_" + std::string(file.begin(), end));
}

std::string event_for(const Point& point, const Spot& spot) {
  const bool is_exact = !point.function.empty() && !point.function.starts_with("0x") && !spot.marker &&
                        !FunctionPattern(point.function).has_wildcards();
  std::string name = as_identifier(is_exact ? symbols::demangle(source_name(point.function)) : spot.function);
  if (point.is_return) name += "__return";
  if (point.line > 0U && !point.function.empty()) name += fmt::format("_L{}", *point.line);
  return name;
}

Result<Site> kernel_site(uint64_t address, const Image& image) {
  const ImageSymbol* const host = image.function_at(address);
  if (!host) return fail("{:#x} is in no function of the kernel", address + image.slide());
  if (!host->module.empty()) return Site{fmt::format("{}:{}", host->module, host->name), address - host->address};
  if (std::ranges::count(image.symbols(), host->name, &ImageSymbol::name) == 1)
    return Site{std::string(host->name), address - host->address};
  for (const char* start : {"_text", "_stext"})
    if (const ImageSymbol* symbol = image.symbol_named(start)) return Site{start, address - symbol->address};
  return fail("the kernel has several functions {}, and no _text to count from", host->name);
}

Result<Site> site_at(const Spot& spot, const Image& image) {
  if (image.is_kernel()) return kernel_site(spot.address, image);
  const std::optional<uint64_t> offset = image.file()->offset_of(spot.address);
  if (!offset)
    return fail("{} has no code at {:#x}", image.name(), spot.address)
        .with_hint("name the program, not its debug file");
  if (!spot.marker || spot.marker->semaphore == 0) return Site{.offset = *offset};
  const std::optional<uint64_t> semaphore = image.file()->offset_of(spot.marker->semaphore);
  if (!semaphore) return fail("the semaphore of {} is not in the file, so the kernel cannot set it", spot.function);
  return Site{.offset = *offset, .semaphore_offset = *semaphore};
}

// A program may be loaded anywhere, so its variables are found from where the probe is.
Status place_symbol(const Spot& spot, const Site& site, const Image& image, Fetch& fetch) {
  if (fetch.base != Fetch::Base::kSymbol) return {};
  if (fetch.value == 0) {
    const ImageSymbol* const symbol = image.symbol_named(fetch.symbol);
    if (!symbol && spot.marker) {  // a static variable of a stripped program
      fetch = {.type = fetch.type};
      return {};
    }
    if (!symbol) return fail("{} has no symbol '{}', or several", image.name(), fetch.symbol);
    fetch.value = static_cast<int64_t>(symbol->address);
  }
  if (!image.is_kernel()) fetch.base = Fetch::Base::kFileOffset;
  const uint64_t shift = image.is_kernel() ? image.slide() : site.offset - spot.address;
  fetch.value = static_cast<int64_t>(fetch.value + shift);
  return {};
}

class ProbeBuilder {
 public:
  ProbeBuilder(const Spec& spec, Image& image, Arguments arguments)
      : spec_(spec), image_(image), is_helpful_(arguments == Arguments::kHelpful) {
    if (arguments == Arguments::kNone) return;
    arguments_ = spec.arguments;
    if (arguments_.empty() && spec.point.is_marker()) arguments_ = {{.value = "$params"}};
  }

  bool needs_variables() const { return std::ranges::any_of(arguments_, needs_names); }

  Status add(const Spot& spot) {
    Site site = SONDE_TRY(site_at(spot, image_));
    Probe& probe = probe_for(spot);
    std::set<std::string> used;
    size_t unnamed = 0;
    for (Value& value : SONDE_TRY(values_at(spot))) {
      SONDE_TRY(place_symbol(spot, site, image_, value.fetch));
      if (!value.name.empty()) {
        if (!is_identifier(value.name)) value.name = as_identifier(value.name);
        make_name_unique(value.name, [&](const std::string& name) { return used.contains(name); });
        used.insert(value.name);
      }
      const size_t field = field_for(probe, value.name, value.name.empty() ? unnamed++ : 0);
      site.values.resize(std::max(site.values.size(), field + 1));
      site.values[field] = std::move(value.fetch);
    }
    probe.sites.push_back(std::move(site));
    return {};
  }

  Result<std::vector<Probe>> finish(std::vector<Notice>& notices) {
    for (Probe& probe : probes_) {
      for (Site& site : probe.sites) site.values.resize(probe.fields.size());
      for (size_t field = 0; field < probe.fields.size(); ++field) SONDE_TRY(settle_field(probe, field, notices));
    }
    return std::move(probes_);
  }

 private:
  Probe& probe_for(const Spot& spot) {
    const std::string group = spec_.group.empty() ? group_for(spot, image_) : spec_.group;
    const std::string event = spec_.event.empty() ? event_for(spec_.point, spot) : spec_.event;
    for (Probe& probe : probes_)
      if (probe.group == group && probe.event == event) return probe;
    return probes_.emplace_back(Probe{group, event, image_.path(), image_.machine(), spec_.point.is_return});
  }

  // Of fields with that name, the one after `skipped` others.
  static size_t field_for(Probe& probe, const std::string& name, size_t skipped) {
    for (size_t field = 0; field < probe.fields.size(); ++field)
      if (probe.fields[field] == name && skipped-- == 0) return field;
    probe.fields.push_back(name);
    return probe.fields.size() - 1;
  }

  Result<std::vector<Value>> values_at(const Spot& spot) const {
    const bool is_return = spec_.point.is_return;
    const Scope scope =
        scope_at(spot, image_, is_return, needs_variables() || (is_return && (is_helpful_ || !arguments_.empty())));
    std::vector<ArgumentSpec> arguments = arguments_;
    const bool has_result =
        !scope.result || (natural_type(*scope.result) && scope.result->kind() != Type::Kind::kFloat);
    if (is_helpful_ && is_return && arguments.empty() && has_result && has_known_registers(scope.machine))
      arguments = {{.value = "$retval"}};
    std::vector<Value> values;
    for (const ArgumentSpec& argument : arguments) {
      Result<std::vector<Value>> more = resolve_argument(argument, scope);
      if (!more) return more.take_error().within(spot.marker ? spot.function : describe_address(image_, spot.address));
      for (Value& value : *more) {
        if (is_helpful_)
          complete(argument, scope, value);
        else if (!spot.marker)
          follow_perf(argument, value);
        values.push_back(std::move(value));
      }
    }
    return values;
  }

  // There, unsigned variables are in hex, and "name:string" makes the field name_string.
  static void follow_perf(const ArgumentSpec& argument, Value& value) {
    FetchType& type = value.fetch.type;
    if (argument.type.empty() && type.kind == FetchType::Kind::kUnsigned) type.kind = FetchType::Kind::kHex;
    if (argument.name.empty() && !argument.type.empty() && value.name == argument.value)
      value.name += '_' + argument.type;
  }

  static void complete(const ArgumentSpec& argument, const Scope& scope, Value& value) {
    if (value.name.empty()) value.name = as_identifier(argument.value);
    if (argument.value == "$retval" && argument.type.empty() && scope.result)
      value.fetch.type = natural_type(*scope.result).value_or(FetchType());
  }

  // An event has one format, so a site that lacks a value gets the others' type for it.
  Status settle_field(Probe& probe, size_t field, std::vector<Notice>& notices) const {
    const auto is_known = [field](const Site& site) { return site.values[field].base != Fetch::Base::kUnknown; };
    const std::string& name = probe.fields[field];
    const auto known = std::ranges::find_if(probe.sites, is_known);
    if (known == probe.sites.end() && !spec_.point.is_marker())
      return fail("at {}, the compiler kept '{}' nowhere that a probe can read", probe.event, name)
          .with_hint("try another line; 'sonde probe -V' shows what each has");
    const FetchType type = (known == probe.sites.end() ? probe.sites.front() : *known).values[field].type;
    size_t lacking = 0;
    for (Site& site : probe.sites) {
      if (site.values[field].type.is_string() != type.is_string()) site.values[field] = {};
      if (is_known(site)) continue;
      site.values[field].type = type;
      ++lacking;
    }
    if (lacking)
      notices.push_back({fmt::format("'{}' cannot be read at {} of the {} places of {}, and is {} there", name, lacking,
                                     probe.sites.size(), probe.name(), type.is_string() ? "(fault)" : "0")});
    return {};
  }

  const Spec& spec_;
  Image& image_;
  bool is_helpful_;
  std::vector<ArgumentSpec> arguments_;
  std::vector<Probe> probes_;
};

}  // namespace

void make_name_unique(std::string& name, const std::function<bool(const std::string&)>& is_taken) {
  const std::string stem = name;
  for (unsigned number = 1; is_taken(name); ++number) name = fmt::format("{}_{}", stem, number);
}

Result<std::vector<Probe>> resolve(const Spec& spec, Image& image, const SearchLimits& limits, Arguments arguments,
                                   std::vector<Notice>& notices) {
  if (spec.point.is_return && image.is_written_in_go())
    return fail("a probe of a return would crash {}, as Go moves its stacks", image.name())
        .with_hint("probe the lines that return");
  ProbeBuilder builder(spec, image, arguments);
  for (const Spot& spot : SONDE_TRY(find_spots(spec.point, image, limits, builder.needs_variables(), notices)))
    SONDE_TRY(builder.add(spot));
  return builder.finish(notices);
}

}  // namespace sonde::probe
