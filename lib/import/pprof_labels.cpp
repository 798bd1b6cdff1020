#include "pprof_labels.h"

#include <algorithm>

#include "sonde/base/clock_time.h"
#include "sonde/base/escape.h"
#include "sonde/profile/sort_keys.h"

namespace sonde::importers {
namespace {

constexpr std::string_view kNoLabelCell = "N/A";

std::string text_of_label(const exporters::pprof::Label& label) {
  return label.text.empty() && label.number != 0 ? std::to_string(label.number) : std::string(label.text);
}

// Empty where it is absent.
std::string value_of_label(PprofLabels::Labels labels, std::string_view key) {
  for (const exporters::pprof::Label& label : labels)
    if (profile::usual_label_key(label.key) == profile::usual_label_key(key)) return text_of_label(label);
  return "";
}

}  // namespace

PprofLabels::PprofLabels(profile::Profile& profile, std::vector<profile::Label> wanted, replay::Filter threads)
    : profile_(profile), threads_(std::move(threads)) {
  for (profile::Label& label : wanted) wanted_.push_back({std::move(label)});
}

// Each key must have one of the values that are wanted for it.
bool PprofLabels::passes(Labels labels) {
  constexpr size_t kMostOthers = 1000;
  std::vector<std::string_view> matched_keys;
  for (Wanted& wanted : wanted_) {
    std::string value = value_of_label(labels, wanted.label.key);
    // A unit's name may have backslashes, which a pattern would take for its own.
    if (value == wanted.label.value || glob_match(wanted.label.value, value)) {
      wanted.has_matched = true;
      matched_keys.push_back(wanted.label.key);
    } else if (!value.empty() && wanted.others.size() < kMostOthers) {
      wanted.others.insert(std::move(value));
    }
  }
  return std::ranges::all_of(wanted_,
                             [&](const Wanted& wanted) { return std::ranges::count(matched_keys, wanted.label.key); });
}

std::string PprofLabels::users_labels(Labels labels) const {
  const std::vector<std::string>& keys = profile_.options().shaping.labels;
  std::vector<std::string> pairs;
  for (const std::string& key : keys)
    if (const std::string value = value_of_label(labels, key); !value.empty())
      pairs.push_back(fmt::format("{}={}", key, value));
  if (!keys.empty()) return join(pairs, " ");
  for (const exporters::pprof::Label& label : labels)
    if (profile::is_users_label(profile::usual_label_key(label.key)))
      pairs.push_back(fmt::format("{}={}", label.key, text_of_label(label)));
  std::ranges::sort(pairs);
  return join(pairs, " ");
}

std::string PprofLabels::payload_of(Labels labels, uint64_t start_nanos) const {
  const profile::Shaping& shaping = profile_.options().shaping;
  std::string payload;
  const auto append = [&](std::string_view cell) {
    payload += printable(cell);  // so that it has no NUL
    payload += '\0';
  };
  for (const profile::SortKey key : shaping.details) {
    std::string cell;
    if (key == profile::SortKey::kLabel)
      cell = users_labels(labels);
    else if (key != profile::SortKey::kTime)
      cell = value_of_label(labels, profile::sort_key_name(key));
    else if (start_nanos != 0)
      cell = format_clock_time(start_nanos - start_nanos % shaping.time_quantum);
    append(cell.empty() ? kNoLabelCell : cell);
  }
  if (!profile_.options().labels) return payload;
  for (const exporters::pprof::Label& label : labels) {
    if (label.text.empty() || profile::is_thread_label(label.key)) continue;
    append(label.key);
    append(label.text);
  }
  return payload;
}

std::optional<profile::Context> PprofLabels::context_of(Labels labels, uint64_t start_nanos) {
  if (!passes(labels)) return std::nullopt;
  const std::string comm = value_of_label(labels, profile::kCommLabel);
  const int32_t pid = parse_integer<int32_t>(value_of_label(labels, profile::kPidLabel)).value_or(-1);
  const int32_t tid = parse_integer<int32_t>(value_of_label(labels, profile::kTidLabel)).value_or(-1);
  if (!threads_.admits_thread(pid, tid, comm)) return std::nullopt;
  if (std::string host = value_of_label(labels, profile::kHostLabel); !host.empty()) hosts_.insert(std::move(host));
  const bool keeps_ids = profile_.options().threads;
  // What is served to the stores has no threads' names.
  const std::string name = comm.empty() ? value_of_label(labels, profile::kProcessLabel) : comm;
  return profile::Context{.pid = keeps_ids ? pid : -1,
                          .tid = keeps_ids ? tid : -1,
                          .comm = profile_.intern_text(name),
                          .payload = profile_.intern_text(payload_of(labels, start_nanos))};
}

std::vector<Notice> PprofLabels::unmatched() const {
  std::vector<Notice> notices;
  for (const Wanted& wanted : wanted_) {
    if (wanted.has_matched) continue;
    const auto& [key, value] = wanted.label;
    const std::string otherwise = wanted.others.empty() ? fmt::format("no sample has a label '{}' at all", key)
                                                        : fmt::format("'sonde report -s label:{}' lists them", key);
    notices.push_back({fmt::format("no sample has the label {}={}", key, value),
                       suggest(value, {wanted.others.begin(), wanted.others.end()}, otherwise)});
  }
  return notices;
}

}  // namespace sonde::importers
