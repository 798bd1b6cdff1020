#include "frame_text.h"

#include "sonde/base/append.h"

namespace sonde::script {
namespace {

constexpr NumberStyle kHex{.base = 16}, kAddressColumn{.width = 16, .base = 16};

}  // namespace

const std::string& FrameText::label_of(std::string_view mangled) {
  const auto [entry, added] = labels_.try_emplace(mangled);
  if (added) entry->second = printable(replay::display_name(mangled, demangle_));
  return entry->second;
}

void FrameText::append_source_line(const replay::Place& place, const replay::Code& code,
                                   const replay::CallLevel* level) {
  const auto [file, line] = level ? level->where : replay::line_at(*place.object, code.address - place.after_call);
  if (file.empty())
    texts_ += fmt::format("\n  {}[{:x}]", printable(place.object->name()), place.object->shown_offset(code.address));
  else
    texts_ += fmt::format("\n  {}:{}", printable(style_.full_source_path ? file : base_name(file)), line);
}

// `level` is null where inlined calls are not told apart.
void FrameText::describe(const replay::Place& place, const replay::Code& code, const replay::CallLevel* level,
                         uint32_t fields) {
  const bool inlined = level && level->inlined;
  if (fields & kFieldSymbol) {
    texts_ += ' ';
    if (inlined || code.symbol)
      texts_ += label_of(inlined ? level->function : code.symbol->name);
    else
      texts_ += "[unknown]";
    if (code.symbol && (fields & kFieldSymbolOffset)) {
      texts_ += "+0x";
      append_number(texts_, code.address - code.symbol->address, kHex);
    }
  }
  if ((fields & kFieldObject) && !inlined) {
    texts_ += " (";
    append_printable(texts_, place.object->path());
    texts_ += ')';
  }
  if ((fields & kFieldSourceLine) && place.object->kind() != symbols::ObjectKind::kUnknown)
    append_source_line(place, code, level);
  if (inlined) texts_ += " (inlined)";
}

FrameText::Stretch FrameText::format(const replay::Place& place, uint32_t fields, bool in_stack) {
  const size_t begin = texts_.size();
  const replay::Code code = replay::code_at(place);
  const auto add_line = [&](const replay::CallLevel* level) {
    texts_ += '\t';
    append_number(texts_, place.object->shown_offset(place.offset), kAddressColumn);
    describe(place, code, level, fields);
    texts_ += '\n';
  };
  std::vector<replay::CallLevel> levels;
  if (in_stack && style_.inlined) levels = replay::inlined_levels(*place.object, code.address - place.after_call);
  if (!in_stack)
    describe(place, code, nullptr, fields);
  else if (levels.empty())
    add_line(nullptr);
  for (const replay::CallLevel& level : levels) add_line(&level);
  return {static_cast<uint32_t>(begin), static_cast<uint32_t>(texts_.size() - begin)};
}

}  // namespace sonde::script
