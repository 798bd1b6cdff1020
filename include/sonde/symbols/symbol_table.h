// Addresses to names.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace sonde::symbols {

struct Symbol {
  enum class Binding : uint8_t { kWeak, kLocal, kGlobal };  // from the least to the most wanted, among aliases

  uint64_t address = 0;
  uint64_t size = 0;
  std::string_view name;  // mangled
  Binding binding = Binding::kGlobal;
  bool indirect = false;  // an ifunc: the code at its address only chooses the function of this name
};

class SymbolTable {
 public:
  virtual ~SymbolTable() = default;

  // Any thread may call this. One symbol always has the same pointer, which is valid for as long as the table.
  virtual const Symbol* find(uint64_t address) const = 0;
  // The symbol that covers the address, else the last that starts before it, where the table knows that.
  virtual const Symbol* at_or_before(uint64_t address) const { return find(address); }
};

// C++, Rust and OCaml, without parameters, as perf prints them. Other names come back as they are.
std::string demangle(std::string_view name);

}  // namespace sonde::symbols
