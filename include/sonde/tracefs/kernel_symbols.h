// Names kernel addresses as the kernel's tracer does: modules included, and of aliases the first, which is the name
// that its filters know.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sonde/base/notice.h"
#include "sonde/tracefs/format.h"

namespace sonde::tracefs {

// Cheap to copy. The table is built at the first look-up, because many traces never need it; so not for threads.
class KernelSymbols {
 public:
  // Text in the form of /proc/kallsyms.
  explicit KernelSymbols(std::string kallsyms = "");
  static KernelSymbols of_running_kernel();

  std::optional<KernelSymbol> operator()(uint64_t address) const;
  // The name, or the address in hex.
  std::string name(uint64_t address) const;
  // Why there are no names, if there are none.
  std::vector<Notice> problems() const;

 private:
  struct Table;
  const Table& table() const;

  std::shared_ptr<Table> table_;
};

}  // namespace sonde::tracefs
