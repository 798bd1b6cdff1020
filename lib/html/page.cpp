#include "sonde/html/page.h"

#include <algorithm>
#include <utility>

#include "sonde/base/escape.h"
#include "sonde/base/text.h"
#include "sonde/html/packed.h"

namespace sonde::embedded {
std::string_view location_js();
}  // namespace sonde::embedded

namespace sonde::html {
namespace {

void write_without_imports(std::string_view source, Output& out) {
  while (!source.empty()) {
    const std::string_view line = take_until(source, '\n');
    if (line.starts_with("import ")) continue;
    out.write(line);
    out.write("\n");
  }
}

}  // namespace

Slot text_slot(std::string_view name, std::string_view text) {
  return {name, [text](Output& out) { out.write(html_text(text)); }};
}

Slot source_slot(std::string_view name, std::string_view source) {
  return {name, [source](Output& out) { out.write(source); }};
}

Slot modules_slot(std::string_view name, std::vector<std::string_view> modules) {
  return {name, [modules = std::move(modules)](Output& out) {
            for (const std::string_view source : modules) write_without_imports(source, out);
          }};
}

Slot base64_slot(std::string_view name, std::string_view bytes) {
  return {name, [bytes](Output& out) { write_base64(bytes, out); }};
}

std::string_view location_module() { return embedded::location_js(); }

void write_page(std::string_view page_template, std::initializer_list<Slot> slots, Output& out) {
  std::string_view rest = page_template;
  while (rest.find('@') != std::string_view::npos) {
    out.write(take_until(rest, '@'));
    const auto is_next = [rest](const Slot& slot) {
      return rest.starts_with(slot.name) && rest.substr(slot.name.size()).starts_with('@');
    };
    const Slot* slot = std::find_if(slots.begin(), slots.end(), is_next);
    if (slot == slots.end()) {
      out.write("@");
      continue;
    }
    slot->write(out);
    rest.remove_prefix(slot->name.size() + 1);
  }
  out.write(rest);
}

std::vector<std::string_view> script_bodies(std::string_view page, std::string_view opening) {
  std::vector<std::string_view> bodies;
  for (size_t start = page.find(opening); start != std::string_view::npos; start = page.find(opening)) {
    page.remove_prefix(start + opening.size());
    bodies.push_back(page.substr(0, page.find("</script>")));
    page.remove_prefix(bodies.back().size());
  }
  return bodies;
}

}  // namespace sonde::html
