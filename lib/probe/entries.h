// Reading DWARF's entries. They are handles, and are passed by value since libdw wants to write to them.
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace sonde::probe {

// Damaged DWARF can lead in circles.
constexpr unsigned kDeepestEntry = 128;

// These three take what an entry inherits from its abstract origin and its declaration too.

inline std::string_view text_of(Dwarf_Die die, unsigned name) {
  Dwarf_Attribute attribute;
  const char* const text = dwarf_formstring(dwarf_attr_integrate(&die, name, &attribute));
  return text ? text : "";
}

inline std::optional<uint64_t> number_of(Dwarf_Die die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  if (dwarf_formudata(dwarf_attr_integrate(&die, name, &attribute), &value) != 0) return std::nullopt;
  return value;
}

inline std::optional<Dwarf_Die> entry_of(Dwarf_Die die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Die other;
  if (!dwarf_formref_die(dwarf_attr_integrate(&die, name, &attribute), &other)) return std::nullopt;
  return other;
}

inline int tag_of(Dwarf_Die die) { return dwarf_tag(&die); }

inline bool has_address(Dwarf_Die die, uint64_t address) { return dwarf_haspc(&die, address) > 0; }

inline std::vector<Dwarf_Die> children_of(Dwarf_Die parent) {
  std::vector<Dwarf_Die> children;
  Dwarf_Die child;
  for (int status = dwarf_child(&parent, &child); status == 0; status = dwarf_siblingof(&child, &child))
    children.push_back(child);
  return children;
}

inline Dwarf_Die unit_of(Dwarf_Die die) {
  Dwarf_Die unit;
  return dwarf_diecu(&die, &unit, nullptr, nullptr) ? unit : die;
}

}  // namespace sonde::probe
