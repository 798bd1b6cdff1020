#include "script_frames.h"

#include <absl/hash/hash.h>

#include <algorithm>
#include <set>

#include "sonde/base/file.h"
#include "sonde/base/text.h"
#include "sonde/symbols/object.h"

namespace sonde::importers {
namespace {

using symbols::ObjectKind;

// "[ext4]", and not "[vdso]" or "[code cache]".
bool is_module_name(std::string_view path) {
  constexpr std::string_view kOfUserSpace[] = {"[anon]",   "[heap]",    "[jit]",     "[sigpage]",
                                               "[stack]",  "[unknown]", "[uprobes]", "[vdso]",
                                               "[vdso32]", "[vdsox32]", "[vectors]", "[vsyscall]"};
  return path.starts_with('[') &&
         path.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_", 1) == path.size() - 1 &&
         std::find(std::begin(kOfUserSpace), std::end(kOfUserSpace), path) == std::end(kOfUserSpace);
}

ObjectKind kind_of_object(std::string_view path) {
  const std::string_view name = base_name(path);
  if (path.empty()) return ObjectKind::kUnknown;
  if (path.starts_with(symbols::kInterpretedPrefix)) return ObjectKind::kInterpretedSource;
  if (path.starts_with(symbols::kJitPrefix) && path != symbols::kJitPrefix) return ObjectKind::kJitSource;
  if (path.starts_with("[kernel.") || path.starts_with("[guest.kernel") || name.starts_with("vmlinux"))
    return ObjectKind::kKernel;
  if (is_module_name(path) || name.ends_with(".ko") || name.find(".ko.") != std::string_view::npos)
    return ObjectKind::kModule;
  if (name.starts_with("perf-") && name.ends_with(".map")) return ObjectKind::kJit;
  return ObjectKind::kFile;
}

// As `sonde report` names the objects of a recording.
std::string name_of_object(std::string_view path, ObjectKind kind) {
  std::string_view name = base_name(path);
  if (kind == ObjectKind::kUnknown) return "[unknown]";
  if (path.starts_with('[')) return std::string(path);
  if (kind == ObjectKind::kModule) return fmt::format("[{}]", take_until(name, '.'));
  if (kind != ObjectKind::kJit) return std::string(name);
  take_until(name, '-');
  return fmt::format("[JIT] tid {}", take_until(name, '.'));
}

bool is_in_kernel(const symbols::Object& object, uint64_t address) {
  constexpr uint64_t kFirstKernelAddress = 0xff00'0000'0000'0000;
  if (object.kind() == ObjectKind::kUnknown) return address >= kFirstKernelAddress;
  return object.kind() == ObjectKind::kKernel || object.kind() == ObjectKind::kModule;
}

}  // namespace

// It has no file to look into. It keeps the names of source files, since frames outlast the text.
class ScriptFrames::NamedObject final : public symbols::Object {
 public:
  NamedObject(std::string_view path, ObjectKind kind)
      : Object(kind, std::string(path.empty() ? "[unknown]" : path), name_of_object(path, kind), "") {}

  std::string_view keep(std::string_view file) { return *files_.emplace(file).first; }

 private:
  Error load_symbols(symbols::SymbolIndex& /*index*/) const override {
    return fail("it comes from text, which holds no code and no other names").with_hint("read the recording itself");
  }

  std::set<std::string> files_;
};

ScriptFrames::NamedObject& ScriptFrames::object_at(std::string_view path) {
  std::shared_ptr<NamedObject>& object = objects_[path];
  if (object) return *object;
  const ObjectKind kind = kind_of_object(path);
  if (kind == ObjectKind::kInterpretedSource || kind == ObjectKind::kJitSource) take_until(path, ']');
  object = std::make_shared<NamedObject>(path, kind);
  return *object;
}

replay::FrameId ScriptFrames::add(const Line& line, std::string_view path) {
  using replay::FrameKind;
  NamedObject& object = object_at(path);
  const bool kernel = is_in_kernel(object, line.frame.address);
  FrameKind kind = kernel ? FrameKind::kKernel : FrameKind::kNative;
  if (object.kind() == ObjectKind::kJit || object.kind() == ObjectKind::kJitSource) kind = FrameKind::kJit;
  if (object.kind() == ObjectKind::kInterpretedSource) kind = FrameKind::kInterpreted;
  if (line.frame.inlined) kind = FrameKind::kInlined;
  return frames_.add(replay::DescribedFrame{.object = &object,
                                            .name = line.frame.name,
                                            .kind = kind,
                                            .address = line.frame.address,
                                            .kernel = kernel,
                                            .where = {object.keep(line.source.file), line.source.line}});
}

std::span<const ScriptFrames::Call> ScriptFrames::resolve(std::span<const ScriptFrame> leaf_first) {
  calls_.clear();
  uint32_t outer = HashIndex::kAbsent;  // the line of the latest call that has an address of its own
  for (auto text = leaf_first.rbegin(); text != leaf_first.rend(); ++text) {
    const uint32_t id = line_ids_.find_or_add(absl::HashOf(text->text, text->source), lines_.size());
    if (id == lines_.size()) {
      Line parsed{parse_frame_line(text->text).value_or(FrameLine()),
                  parse_source_line(text->source).value_or(SourceLine())};
      parsed.frame.inlined |= parsed.source.inlined;
      lines_.push_back(parsed);
    }
    const Line& line = lines_[id];
    const bool shares_address =
        line.frame.inlined && outer != HashIndex::kAbsent && lines_[outer].frame.address == line.frame.address;
    if (!shares_address) outer = id;
    // perf does not say which object an inlined call is in.
    const replay::FrameId frame = frame_ids_.find_or_add(extend_hash(extend_hash(0, id), outer), frames_.size());
    if (frame == frames_.size()) add(line, lines_[outer].frame.object);
    calls_.push_back({frame, shares_address});
  }
  return calls_;
}

replay::FrameId ScriptFrames::at_line_of(replay::FrameId real, replay::FrameId inlined) {
  const replay::FrameId frame = relined_ids_.find_or_add(extend_hash(extend_hash(0, real), inlined), frames_.size());
  if (frame < frames_.size()) return frame;
  const replay::Function function = frames_.function_of(real);
  return frames_.add(replay::DescribedFrame{.object = function.object,
                                            .name = function.resolved() ? function.name : std::string_view(),
                                            .kind = function.kind,
                                            .address = frames_[real].address,
                                            .kernel = frames_[real].kernel,
                                            .where = frames_.location(inlined)});
}

replay::FrameId ScriptFrames::nowhere() {
  if (!nowhere_) nowhere_ = add({.frame = {.name = "[unknown]"}}, "");
  return *nowhere_;
}

}  // namespace sonde::importers
