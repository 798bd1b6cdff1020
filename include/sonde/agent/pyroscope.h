// What Pyroscope's POST /ingest takes.
//
// It names a request's service by the `name` of its query, and no label of a sample can change that. So an interval is
// sent as one profile for each service.
#pragma once

#include <string>
#include <vector>

#include "sonde/export/pprof.h"

namespace sonde::agent {

// From the store's own URL, or that of its ingest endpoint.
Result<std::string> ingest_url(std::string_view text);

class ServiceProfiles {
 public:
  // The message must outlive this.
  explicit ServiceProfiles(const exporters::pprof::Message& message);

  // They are in order of name, so always the same for one file.
  size_t size() const { return services_.size(); }
  // What follows the URL's '?'.
  std::string query(size_t index) const;
  // Not compressed.
  std::string profile(size_t index) const;

 private:
  struct Service {
    std::string name;
    std::vector<const exporters::pprof::Sample*> samples;
  };

  const exporters::pprof::Message& message_;
  std::vector<Service> services_;
};

}  // namespace sonde::agent
