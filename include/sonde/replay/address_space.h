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
  // The first range that ends after the address.
  const MappedRange* find_from(uint64_t address) const;
  // The end of the last range; 0 where there is none.
  uint64_t end() const;
  // What may name code in any of the ranges, as a JIT that writes to a file does. Null where nothing suggests one.
  symbols::Object* jit() const { return jit_.get(); }
  // Only together with map(), which gives the new generation.
  void set_jit(std::shared_ptr<symbols::Object> jit) { jit_ = std::move(jit); }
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
  std::shared_ptr<symbols::Object> jit_;
  uint32_t generation_ = kEmptyGeneration;
};

}  // namespace sonde::replay
