#include "sonde/agent/pyroscope.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "sonde/agent/interval_name.h"
#include "sonde/agent/owner.h"

namespace sonde::agent {
namespace {

namespace pprof = exporters::pprof;

std::string percent_encoded(std::string_view text) {
  std::string encoded;
  for (const unsigned char c : text) {
    const bool is_plain = std::isalnum(c) || c == '.' || c == '-' || c == '_';
    encoded += is_plain ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  }
  return encoded;
}

// Each distinct set of labels is a series there, so those of threads stay at home. The service is in the name.
bool is_for_store(const pprof::Label& label) {
  return !profile::is_thread_label(label.key) && label.key != profile::kServiceLabel && !label.text.empty() &&
         label.text.size() <= kLongestLabelValue;
}

// The name has no way to quote. What does not fit there is still on each sample.
bool fits_in_name(const pprof::Label& label) {
  return is_for_store(label) && !profile::is_process_label(label.key) &&
         label.text.find_first_of(",{}=") == std::string_view::npos && trim(label.text) == label.text;
}

// Copies some samples, and only the parts of the tables that they use.
class Excerpt {
 public:
  explicit Excerpt(const pprof::Message& message) : message_(message) {}

  void add(const pprof::Sample& sample) {
    std::vector<uint32_t> locations;
    locations.reserve(sample.locations.size());
    for (const uint32_t id : sample.locations) locations.push_back(location(id));
    std::vector<pprof::Label> labels;
    std::ranges::copy_if(sample.labels, std::back_inserter(labels), is_for_store);
    encoder_.add_sample(locations, sample.values, encoder_.encode_labels(labels));
  }

  std::string finish() && {
    pprof::Facts facts = message_.facts;
    facts.comments.clear();  // their counts are of all services
    return std::move(encoder_).finish(facts);
  }

 private:
  using NewIds = absl::flat_hash_map<uint32_t, uint32_t>;

  uint32_t mapping(uint32_t id) {
    const auto [entry, added] = mappings_.try_emplace(id, mappings_.size() + 1);
    if (added) encoder_.add_mapping(entry->second, id ? message_.mapping(id) : pprof::Mapping());
    return entry->second;
  }

  uint32_t function(uint32_t id) {
    const auto [entry, added] = functions_.try_emplace(id, functions_.size() + 1);
    if (added) encoder_.add_function(entry->second, message_.function(id));
    return entry->second;
  }

  uint32_t location(uint32_t id) {
    const auto [entry, added] = locations_.try_emplace(id, locations_.size() + 1);
    if (!added) return entry->second;
    const pprof::Location& old = message_.location(id);
    std::vector<pprof::Line> lines;
    for (const pprof::Line& line : old.lines) lines.push_back({function(line.function), line.line});
    encoder_.add_location(entry->second, {mapping(old.mapping), old.address, lines});
    return entry->second;
  }

  const pprof::Message& message_;
  pprof::Encoder encoder_;
  NewIds mappings_, functions_, locations_;
};

}  // namespace

Result<std::string> ingest_url(std::string_view text) {
  constexpr std::string_view kSchemeEnd = "://", kEndpoint = "/ingest";
  constexpr const char* kExample = "write, say, http://pyroscope:4040";
  if (!text.starts_with("http://") && !text.starts_with("https://"))
    return usage_error("the URL must start with http:// or https://").with_hint(kExample);
  std::string_view rest = text.substr(text.find(kSchemeEnd) + kSchemeEnd.size());
  // Such a URL is not repeated in the message.
  if (rest.find('@') != std::string_view::npos)
    return usage_error("a password in the URL would show in ps").with_hint("use --push-user and --push-password-file");
  const auto is_foreign = [](unsigned char c) { return !std::isgraph(c) || c == '?' || c == '#'; };
  if (take_until(rest, '/').empty() || std::ranges::any_of(text, is_foreign))
    return usage_error("the URL must have a host, and no query or space").with_hint(kExample);
  while (text.ends_with('/')) text.remove_suffix(1);
  const bool has_endpoint = !rest.empty() && text.ends_with(kEndpoint);
  return fmt::format("{}{}", text, has_endpoint ? "" : kEndpoint);
}

ServiceProfiles::ServiceProfiles(const pprof::Message& message) : message_(message) {
  std::map<std::string, std::vector<const pprof::Sample*>> by_name;
  for (const pprof::Sample& sample : message.samples) {
    const auto service = std::ranges::find(sample.labels, profile::kServiceLabel, &pprof::Label::key);
    by_name[plain_name(service == sample.labels.end() ? "" : service->text)].push_back(&sample);
  }
  for (auto& [name, samples] : by_name) services_.push_back({name, std::move(samples)});
}

std::string ServiceProfiles::query(size_t index) const {
  const Service& service = services_[index];
  std::vector<std::string> pairs;
  for (const pprof::Label& label : service.samples.front()->labels)
    if (fits_in_name(label)) pairs.push_back(fmt::format("{}={}", label.key, label.text));
  const pprof::Facts& facts = message_.facts;
  const uint64_t period = std::max<uint64_t>(facts.period, 1);
  return fmt::format("name={}&from={}&until={}&format=pprof&sampleRate={}&spyName=sonde",
                     percent_encoded(fmt::format("{}{{{}}}", service.name, join(pairs, ","))),
                     facts.start_nanos / kNanosPerSecond,
                     (facts.start_nanos + facts.duration_nanos + kNanosPerSecond - 1) / kNanosPerSecond,
                     (kNanosPerSecond + period / 2) / period);
}

std::string ServiceProfiles::profile(size_t index) const {
  Excerpt excerpt(message_);
  for (const pprof::Sample* sample : services_[index].samples) excerpt.add(*sample);
  return std::move(excerpt).finish();
}

}  // namespace sonde::agent
