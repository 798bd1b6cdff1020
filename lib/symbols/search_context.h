// What an object needs in order to find its files. It is a copy, since the object may outlive the recording's metadata,
// and may be loaded on another thread while the reader adds to that.
#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "sonde/symbols/object_store.h"

namespace sonde::symbols {

struct SearchContext {
  // For the object at `path`.
  static SearchContext of(std::shared_ptr<const SearchOptions> options, const perfdata::Metadata& metadata,
                          std::string_view path);

  std::shared_ptr<const SearchOptions> options;
  // The recording was made under the kernel release and architecture that run here, as far as it says.
  bool like_this_machine = false;
  // The symbols that the recording itself has for the object.
  std::optional<perfdata::EmbeddedObject> embedded;
};

}  // namespace sonde::symbols
