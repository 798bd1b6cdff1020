// Assembles a page that is one file, which needs no network, from a template and the sources embedded in sonde.
#pragma once

#include <functional>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "sonde/base/output.h"

namespace sonde::html {

// What stands in for "@name@" in a template.
struct Slot {
  std::string_view name;
  std::function<void(Output&)> write;
};

// The views in these must outlive the slot.
// Text that may come from a recording: it is escaped.
Slot text_slot(std::string_view name, std::string_view text);
// Source of our own, such as a style sheet: it is written as it is.
Slot source_slot(std::string_view name, std::string_view source);
// ES modules, each after those that it imports, joined into one, since a page cannot import from itself. So each import
// must be one line, and their top-level names must differ.
Slot modules_slot(std::string_view name, std::vector<std::string_view> modules);
Slot base64_slot(std::string_view name, std::string_view bytes);
// The source of location.js, which keeps a page's state in its URL.
std::string_view location_module();

// Slots are written in the template's order, and what they write is not searched for more. Any other '@' stays.
void write_page(std::string_view page_template, std::initializer_list<Slot> slots, Output& out);

// For reading a page: what lies between each `opening` and the end of its script element, or of the page.
std::vector<std::string_view> script_bodies(std::string_view page, std::string_view opening);

}  // namespace sonde::html
