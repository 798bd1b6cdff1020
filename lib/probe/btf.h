// The running kernel's own description of its functions and types.
#pragma once

#include <memory>
#include <string>

#include "scope.h"

struct btf;

namespace sonde::probe {

class KernelTypes {
 public:
  // With a module's, where one is named.
  static Result<std::shared_ptr<const KernelTypes>> load(const std::string& module,
                                                         std::shared_ptr<const KernelTypes> base);
  KernelTypes(const KernelTypes&) = delete;
  ~KernelTypes();

  const btf* types() const { return types_; }

 private:
  KernelTypes(btf* types, std::shared_ptr<const KernelTypes> base) : types_(types), base_(std::move(base)) {}

  btf* types_;
  std::shared_ptr<const KernelTypes> base_;
};

// Sets the result, and at the entry the parameters.
Status describe_from_btf(const std::shared_ptr<const KernelTypes>& kernel, const std::string& function, Scope& scope);

}  // namespace sonde::probe
