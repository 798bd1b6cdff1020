// The code objects that have been described, by their keys. Any thread may use it.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <mutex>
#include <optional>
#include <string>

#include "sonde/runtimes/runtime.h"
#include "steps.h"

namespace sonde::runtimes::python {

class Codes {
 public:
  struct Named {
    FunctionId function;
    uint32_t line;
  };

  explicit Codes(Host& host) : host_(host) {}

  // A PythonCode, as far as it was sent. One that makes no sense is passed over.
  void add(std::string_view description);
  // None for a frame that is the interpreter's own. One whose code has not been described says so in its name.
  std::optional<Named> name(const PythonFrame& frame);

 private:
  // When there are so many, they are all described anew, and those that are not are let go of the next time.
  static constexpr size_t kMostCodes = 1 << 16;

  struct Code {
    std::optional<FunctionId> function;
    unsigned minor_version;
    uint32_t first_line;
    std::string lines;
    // Outer frames stay where they are for many samples.
    std::optional<int32_t> last_position;
    uint32_t last_line = 0;
  };

  Code* find(uint64_t key);

  Host& host_;
  std::mutex mutex_;
  absl::flat_hash_map<uint64_t, Code> codes_, older_;
  uint64_t asked_again_at_ = 0;
};

// Stands in for Python frames that should be there.
FunctionId unread_frames(FunctionTable& functions);
// A name such as "<module>" says little without its file.
FunctionId function_named(std::string_view name, std::string_view file, FunctionTable& functions);

}  // namespace sonde::runtimes::python
