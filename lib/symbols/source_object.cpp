#include "sonde/symbols/source_object.h"

#include <mutex>

namespace sonde::symbols {
namespace {

constexpr uint64_t kOffsetsPerFunction = uint64_t{1} << 32;

class LinesInOffsets final : public DebugInfo {
 public:
  explicit LinesInOffsets(std::string_view file) : file_(file) {}

  SourceLocation location(uint64_t offset) const override {
    return {file_, static_cast<uint32_t>(offset % kOffsetsPerFunction)};
  }

 private:
  std::string_view file_;
};

}  // namespace

SourceObject::SourceObject(const std::string& path, bool is_interpreted)
    : Object(is_interpreted ? ObjectKind::kInterpretedSource : ObjectKind::kJitSource, path,
             std::string(base_name(path)), "") {}

uint64_t SourceObject::add_function(std::string_view name) {
  const std::lock_guard lock(mutex_);
  const uint64_t offset = functions_.size() * kOffsetsPerFunction;
  functions_.push_back({std::string(name)});
  Function& function = functions_.back();
  function.symbol = {offset, kOffsetsPerFunction, function.name};
  return offset;
}

const Symbol* SourceObject::find(uint64_t offset) const {
  const std::shared_lock lock(mutex_);
  const uint64_t index = offset / kOffsetsPerFunction;
  return index < functions_.size() ? &functions_[index].symbol : nullptr;
}

std::unique_ptr<DebugInfo> SourceObject::load_debug_info() const { return std::make_unique<LinesInOffsets>(path()); }

}  // namespace sonde::symbols
