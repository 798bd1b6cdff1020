#include "frame_text.h"

#include "sonde/base/append.h"

namespace sonde::script {
namespace {

constexpr NumberStyle kHex{.base = 16}, kAddressColumn{.width = 16, .base = 16};

}  // namespace

FrameText::FrameText(const ScriptStyle& style, bool demangle) : style_(style), demangle_(demangle) {
  texts_.reserve(2 * kMostText);  // only what is used takes memory, and it need never be copied
}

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
    if (code.symbol && (fields & kFieldSymbolOffset) && !place.object->is_source()) {
      texts_ += "+0x";
      append_number(texts_, code.address - code.symbol->address, kHex);
    }
  }
  if ((fields & kFieldObject) && !inlined) {
    texts_ += " (";
    texts_ += place.object->kind_prefix();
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

void FrameText::make_room() {
  if (texts_.size() <= kMostText) return;
  texts_.clear();
  stretches_.clear();
}

inline FrameText::Stretch FrameText::text_of(const replay::Place& place, uint32_t fields, bool in_stack) {
  // The low bits, so that it stays in the place's slot: a recording seldom prints one place in two ways.
  const uint64_t hash = place.key ^ (fields << 1 | in_stack);
  return stretches_.get(hash, [&] { return format(place, fields, in_stack); });
}

void FrameText::append_description(const replay::Place& place, uint32_t fields, std::string& out) {
  make_room();
  const Stretch text = text_of(place, fields, false);
  out.append(texts_, text.begin, text.size);
}

// All are looked up before any is copied, so that the waits for memory overlap.
void FrameText::append_stack(std::span<const replay::Place> stack, uint32_t fields, std::string& out) {
  make_room();
  lines_.resize(stack.size());
  size_t size = 0;
  for (size_t index = 0; index < stack.size(); ++index) {
    lines_[index] = text_of(stack[index], fields, true);
    __builtin_prefetch(texts_.data() + lines_[index].begin);
    size += lines_[index].size;
  }
  out.resize(out.size() + size);
  char* next = out.data() + out.size() - size;
  for (const Stretch& line : lines_) next = std::copy_n(texts_.data() + line.begin, line.size, next);
}

}  // namespace sonde::script
