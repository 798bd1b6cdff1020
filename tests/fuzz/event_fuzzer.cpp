// The event syntax, against a small tree of PMUs and tracepoints.
#include <cstdlib>

#include "sonde/base/file.h"
#include "sonde/capture/event.h"

namespace {

struct FakeTree {
  FakeTree() {
    if (!::mkdtemp(root.data())) std::abort();
    for (const auto& [name, content] : kFiles) {
      const std::string path = root + name;
      if (!sonde::make_directories(std::string(sonde::directory_name(path))) || !sonde::write_file(path, content))
        std::abort();
    }
  }
  ~FakeTree() {
    for (const auto& file : kFiles)
      for (std::string path = root + file.first; path.starts_with(root) && std::remove(path.c_str()) == 0;)
        path.resize(path.rfind('/'));
  }

  static constexpr std::pair<const char*, const char*> kFiles[] = {{"/pmus/big/type", "4"},
                                                                   {"/pmus/big/cpus", "0-1"},
                                                                   {"/pmus/big/format/event", "config:0-7,32-35"},
                                                                   {"/pmus/big/events/loads", "event=5"},
                                                                   {"/pmus/little/type", "8"},
                                                                   {"/pmus/little/cpus", "2-3"},
                                                                   {"/events/sched/switch/id", "7"}};
  std::string root = "/tmp/sonde-fuzz-XXXXXX";
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const FakeTree tree;
  const sonde::capture::EventSources sources{tree.root + "/pmus", [] { return sonde::Result<std::string>(tree.root); },
                                             false};
  const auto events = sonde::capture::parse_events({reinterpret_cast<const char*>(data), size}, sources);
  if (events && (events->empty() || events->front().follows_leader)) std::abort();
  return 0;
}
