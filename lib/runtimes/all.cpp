#include "hotspot/hotspot.h"
#include "node/node.h"
#include "others/others.h"
#include "python/python.h"

namespace sonde::runtimes {

std::vector<std::unique_ptr<Runtime>> all_runtimes(Host& host) {
  std::vector<std::unique_ptr<Runtime>> all;
  for (const auto make : {python::make_runtime, hotspot::make_runtime, node::make_runtime, others::make_runtime})
    all.push_back(make(host));
  return all;
}

Environment environment_for(const Launch& launch) {
  Host unused;
  Environment environment;
  for (const std::unique_ptr<Runtime>& runtime : all_runtimes(unused)) runtime->prepare(launch, environment);
  return environment;
}

}  // namespace sonde::runtimes
