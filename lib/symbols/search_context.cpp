#include "search_context.h"

#include <sys/utsname.h>

namespace sonde::symbols {

SearchContext SearchContext::of(std::shared_ptr<const SearchOptions> options, const perfdata::Metadata& metadata,
                                std::string_view path) {
  SearchContext context{std::move(options)};
  utsname host{};
  context.like_this_machine = context.options->this_machine && ::uname(&host) == 0 &&
                              (metadata.arch.empty() || metadata.arch == host.machine) &&
                              (metadata.os_release.empty() || metadata.os_release == host.release);
  if (const auto found = metadata.embedded_objects.find(path); found != metadata.embedded_objects.end())
    context.embedded = found->second;
  return context;
}

}  // namespace sonde::symbols
