// All of `sonde list`: the events that a user's words ask for, and their text and JSON.
#pragma once

#include <string>
#include <vector>

#include "sonde/base/notice.h"
#include "sonde/base/output.h"
#include "sonde/capture/event.h"

namespace sonde::capture {

struct Catalog {
  struct Entry {
    std::string_view kind;  // "Software event"
    EventListing event;
  };

  std::vector<Entry> entries;
  std::vector<Notice> notices;
};

// Each word is a kind ("hw", "tracepoint") or a pattern. A kind that cannot be listed is an error only if it is named.
Result<Catalog> search_events(const std::vector<std::string>& words, const EventSources& sources);

struct CatalogStyle {
  bool describes = true;
  bool details = false;
  bool names_only = false;
  bool json = false;
};

void print_catalog(const Catalog& catalog, const CatalogStyle& style, Output& out);

}  // namespace sonde::capture
