// What is mapped where in one process, or in the kernel.
#pragma once

#include <cstdint>
#include <memory>

#include "sonde/symbols/object.h"

namespace sonde::replay {

struct MappedRange {
  uint64_t start, end;
  uint64_t offset;  // in the object, of `start`
  std::shared_ptr<symbols::Object> object;
};

// A copy takes constant time, is not touched by later changes to the original, and may be read from any thread.
class AddressSpace {
 public:
  // Cuts away whatever the new range overlaps, in logarithmic time.
  void map(const MappedRange& range, uint32_t generation);
  // Valid until this copy changes.
  const MappedRange* find(uint64_t address) const;
  // Names these exact contents, so that caches need no flushing: copies share it, and every change replaces it.
  uint32_t generation() const { return generation_; }

  static constexpr uint32_t kEmptyGeneration = 1;

 private:
  struct Node;
  using Tree = std::shared_ptr<const Node>;
  struct Halves {
    Tree below, above;
  };

  static Tree single(const MappedRange& range);
  static Tree with_children(const Tree& node, Tree below, Tree above);
  static Halves split(const Tree& tree, uint64_t address);
  static Tree join(const Tree& below, const Tree& above);

  Tree root_;
  uint32_t generation_ = kEmptyGeneration;
};

}  // namespace sonde::replay
