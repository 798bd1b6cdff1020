// Reading the attributes of DWARF's entries.
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace sonde::symbols {

// Both take the first of `names` that the entry has, since many attributes had another number before DWARF 5.

// An entry inherits texts from its abstract origin and its declaration. Empty where there is none.
inline std::string_view text_attribute(Dwarf_Die& die, std::initializer_list<unsigned> names) {
  Dwarf_Attribute attribute;
  for (const unsigned name : names)
    if (const char* text = dwarf_formstring(dwarf_attr_integrate(&die, name, &attribute))) return text;
  return "";
}

// 0 where there is none.
inline uint64_t number_attribute(Dwarf_Die& die, std::initializer_list<unsigned> names) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  for (const unsigned name : names)
    if (dwarf_formudata(dwarf_attr(&die, name, &attribute), &value) == 0) return value;
  return 0;
}

}  // namespace sonde::symbols
