// Source lines from a jitdump. A function's are read when one of them is first asked for.
#pragma once

#include <absl/container/node_hash_map.h>

#include <mutex>

#include "jit_object.h"

namespace sonde::symbols {

class JitLines final : public DebugInfo {
 public:
  explicit JitLines(const JitObject& jit) : jit_(jit) {}

  SourceLocation location(uint64_t offset) const override;
  std::vector<InlinedCall> inlined_calls(uint64_t /*offset*/) const override { return {}; }

 private:
  const JitObject& jit_;
  mutable std::mutex mutex_;
  mutable absl::node_hash_map<uint64_t, std::vector<JitLine>> lines_;  // by the function's first offset
};

}  // namespace sonde::symbols
