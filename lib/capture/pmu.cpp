#include "pmu.h"

#include <algorithm>

#include "sonde/base/file.h"
#include "sonde/base/text.h"

namespace sonde::capture {
namespace {

// sysfs leaves out the folders that would be empty, such as the events of a PMU that names none.
std::vector<std::string> sysfs_entries(const std::string& folder) { return list_directory(folder).value_or({}); }

__u64* config_word(std::string_view name, perf_event_attr& attr) {
  if (name == "config") return &attr.config;
  if (name == "config1") return &attr.config1;
  return name == "config2" ? &attr.config2 : nullptr;
}

// Spreads `value` over the bits of a format such as "config:0-7,32-35".
Status deposit(std::string_view field, std::string_view format, uint64_t value, perf_event_attr& attr) {
  std::string_view ranges = format;
  __u64* const word = config_word(take_until(ranges, ':'), attr);
  const auto bits = parse_cpu_list(ranges);
  constexpr int kWordBits = 64;
  if (!word || !bits || bits->empty() || bits->back() >= kWordBits)
    return fail("'{}' has the format '{}', which sonde cannot encode", field, format);
  if (bits->size() < kWordBits && (value >> bits->size()) != 0)
    return usage_error("{:#x} is too large for '{}', whose greatest value is {:#x}", value, field,
                       (uint64_t{1} << bits->size()) - 1);
  for (const int bit : *bits) {
    *word &= ~(uint64_t{1} << bit);
    *word |= (value & 1) << bit;
    value >>= 1;
  }
  return {};
}

}  // namespace

std::optional<uint64_t> parse_term_value(std::string_view text) {
  return parse_integer<uint64_t>(text, text.starts_with("0x") || text.starts_with("0X") ? 16 : 10);
}

Result<Pmu> Pmu::load(const std::string& root, const std::string& name) {
  Pmu pmu;
  pmu.name_ = name;
  pmu.folder_ = root + '/' + name;
  const auto type = parse_integer<uint32_t>(SONDE_TRY(read_trimmed(pmu.folder_ + "/type")));
  if (!type) return fail("{}/type does not hold a number", pmu.folder_);
  pmu.type_ = *type;
  auto cpus = read_trimmed(pmu.folder_ + "/cpus");
  pmu.is_core_ = cpus || name == "cpu";
  if (!cpus) {
    cpus = read_trimmed(pmu.folder_ + "/cpumask");
    pmu.is_uncore_ = cpus.ok();
  }
  if (cpus && cpus->empty()) return fail("no CPU of the PMU '{}' is online", name);
  if (cpus) pmu.cpus_ = SONDE_TRY(parse_cpu_list(*cpus));
  return pmu;
}

std::vector<Pmu> Pmu::load_all(const std::string& root) {
  std::vector<Pmu> all;
  for (const std::string& name : sysfs_entries(root))
    if (auto pmu = load(root, name)) all.push_back(pmu.take());
  return all;
}

std::vector<Pmu> Pmu::load_hybrid(const std::string& root) {
  std::vector<Pmu> cores;
  for (const std::string& name : sysfs_entries(root)) {
    if (!path_exists(fmt::format("{}/{}/cpus", root, name))) continue;
    if (auto pmu = load(root, name)) cores.push_back(pmu.take());
  }
  if (cores.size() < 2) cores.clear();
  std::sort(cores.begin(), cores.end(), [](const Pmu& a, const Pmu& b) { return a.cpus_ < b.cpus_; });
  return cores;
}

std::vector<std::string> Pmu::event_names() const {
  std::vector<std::string> names = sysfs_entries(folder_ + "/events");
  std::erase_if(names, [](const std::string& name) {
    return name.ends_with(".scale") || name.ends_with(".unit") || name.ends_with(".per-pkg") ||
           name.ends_with(".snapshot");
  });
  return names;
}

bool Pmu::has_event(std::string_view name) const {
  const std::vector<std::string> names = event_names();
  return std::find(names.begin(), names.end(), name) != names.end();
}

Result<std::string> Pmu::encoding_of(std::string_view event) const {
  return read_trimmed(fmt::format("{}/events/{}", folder_, event));
}

Event Pmu::blank_event() const {
  Event event;
  event.attr.type = type_;
  event.cpus = cpus_;
  event.per_cpu_only = is_uncore_;
  return event;
}

Status Pmu::apply(std::string_view term, Event& event) const {
  return has_event(term) ? apply_named_event(term, event) : set_field(term, event);
}

Status Pmu::apply_named_event(std::string_view name, Event& event) const {
  const std::string path = fmt::format("{}/events/{}", folder_, name);
  const std::string terms = SONDE_TRY(encoding_of(name));
  for (const std::string_view term : split(terms, ','))
    if (!term.ends_with("=?")) SONDE_TRY(set_field(trim(term), event));
  // Most events have neither file.
  event.unit = read_trimmed(path + ".unit").value_or("");
  event.scale = 1;
  if (const auto text = read_trimmed(path + ".scale")) {
    const std::optional<double> scale = parse_double(*text);
    if (!scale) return fail("{}.scale does not hold a number", path);
    event.scale = *scale;
  }
  return {};
}

Status Pmu::set_field(std::string_view term, Event& event) const {
  const bool has_value = term.find('=') != std::string_view::npos;
  const std::string_view field = take_until(term, '=');
  const auto value = has_value ? parse_term_value(term) : 1;
  if (!value) return usage_error("the value '{}' of '{}' is not a number", term, field);
  if (__u64* word = config_word(field, event.attr)) {
    *word = *value;
    return {};
  }

  std::vector<std::string> known = sysfs_entries(folder_ + "/format");
  if (std::find(known.begin(), known.end(), field) != known.end())
    return deposit(field, SONDE_TRY(read_trimmed(fmt::format("{}/format/{}", folder_, field))), *value, event.attr);
  const bool may_be_raw_code = field.starts_with('r') && !has_value;
  if (const auto code = may_be_raw_code ? parse_integer<uint64_t>(field.substr(1), 16) : std::nullopt) {
    event.attr.config = *code;
    return {};
  }

  known.insert(known.end(), {"config", "config1", "config2", "name", "period", "freq"});
  const std::string fields = "its terms are " + join(known, ", ");
  for (std::string& name : event_names()) known.push_back(std::move(name));
  return usage_error("the PMU '{}' has no term or event '{}'", name_, field).with_hint(suggest(field, known, fields));
}

}  // namespace sonde::capture
