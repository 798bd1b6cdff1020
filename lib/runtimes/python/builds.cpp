#include "builds.h"

#include <elf.h>

#include <algorithm>
#include <map>

#include "sonde/symbols/frame_rules.h"
#include "sonde/symbols/function_bounds.h"

namespace sonde::runtimes::python {
namespace {

// Since 3.11 the version is a constant. Before, it shows in the functions that each one added.
std::optional<unsigned> minor_version_of(const symbols::ElfFile& file) {
  constexpr uint64_t kMinorByte = 2;
  if (const std::optional<symbols::Symbol> version = symbols::find_export(file, "Py_Version"))
    return value_in<uint8_t>(file.bytes_at(version->address, sizeof(uint32_t)), kMinorByte);
  constexpr std::pair<std::string_view, unsigned> kAdded[] = {
      {"PyIter_Send", 10}, {"PyFrame_GetBack", 9}, {"PyConfig_Read", 8}};
  for (const auto& [function, minor] : kAdded)
    if (symbols::find_export(file, function)) return minor;
  return std::nullopt;
}

// From 3.13 on, _PyRuntime starts with a table of offsets for debuggers, which lets the lists move in any release.
bool take_debug_offsets(const symbols::ElfFile& file, uint64_t runtime, PythonLayout& layout) {
  enum Word { kCookie, kVersion, kIsFreeThreaded, kInterpreters = 5, kNextInterpreter = 8, kThreads, kWordCount };
  const std::string_view table = file.bytes_at(runtime, kWordCount * sizeof(uint64_t));
  const auto word = [&](Word index) { return value_in<uint64_t>(table, index * sizeof(uint64_t)); };
  if (!table.starts_with("xdebugpy") || word(kIsFreeThreaded)) return false;
  layout.first_interpreter = word(kInterpreters);
  layout.next_interpreter = word(kNextInterpreter);
  layout.first_thread = word(kThreads);
  return true;
}

// A stripped file has no name for them. They are what the loop jumps to again and again, with its frame still there.
std::vector<std::pair<uint64_t, uint64_t>> parts_of(const Anchor& loop, const symbols::Object& object) {
  constexpr unsigned kFewestJumps = 3;
  constexpr uint8_t kJump = 0xe9, kTwoByteOpcode = 0x0f, kBranch = 0x80, kConditionMask = 0xf0;
  const symbols::ElfFile& file = *object.elf();
  if (file.machine() != EM_X86_64) return {};
  std::map<std::pair<uint64_t, uint64_t>, unsigned> jumps;
  const std::string_view code = file.bytes_at(loop.address, loop.size);
  // Any byte may start a jump, as tables of data lie among the instructions. A false one leads nowhere in particular.
  for (size_t at = 1; at + 1 + sizeof(int32_t) <= code.size(); ++at) {
    const auto byte = static_cast<uint8_t>(code[at]);
    if (byte != kJump && (code[at - 1] != kTwoByteOpcode || (byte & kConditionMask) != kBranch)) continue;
    const uint64_t target = loop.address + at + 1 + sizeof(int32_t) + value_in<int32_t>(code, at + 1);
    if (target - loop.address < loop.size || file.bytes_at(target, 1).empty()) continue;
    if (const auto function = object.function_bounds()->around(target)) ++jumps[{function->start, function->end}];
  }
  std::vector<std::pair<uint64_t, uint64_t>> parts;
  for (const auto& [part, count] : jumps) {
    if (count < kFewestJumps) continue;
    const uint64_t offset = file.bytes_at(part.first, 1).data() - file.image().data();
    const unwind::Rule rule = object.frame_rules().rule_at_offset(offset, unwind::Arch::kX86_64);
    if (rule.kind == unwind::Rule::Kind::kCfi && rule.cfa.offset > unwind::kWordSize) parts.push_back(part);
  }
  return parts;
}

}  // namespace

std::optional<Build> Build::of(const symbols::Object& object) {
  constexpr unsigned kFirstWithDebugOffsets = 13;
  const symbols::ElfFile* file = program_or_library(object, "libpython");
  const std::optional<Anchor> any_loop = file ? Anchor::of(*file, "PyEval_EvalFrameEx") : std::nullopt;
  if (!any_loop) return std::nullopt;
  const std::optional<unsigned> minor = minor_version_of(*file);
  Build build{.name = minor ? fmt::format("Python 3.{}", *minor) : "Python before 3.8",
              .minor_version = minor.value_or(0),
              .loop = Anchor::of(*file, "_PyEval_EvalFrameDefault").value_or(*any_loop)};
  const std::optional<symbols::Symbol> runtime = symbols::find_export(*file, "_PyRuntime");
  if (!file->is_64_bit())
    build.name.insert(0, "32-bit ");
  else if (symbols::find_export(*file, "_Py_DecRefShared"))
    build.name.insert(0, "free-threaded ");
  else if (runtime)
    build.layout = layout_of(build.minor_version);
  if (!build.layout) return build;
  build.runtime = runtime->address;
  build.loop_parts = parts_of(build.loop, object);
  if (build.minor_version >= kFirstWithDebugOffsets && !take_debug_offsets(*file, build.runtime, *build.layout))
    build.layout.reset();
  return build;
}

bool Build::is_in_loop(uint64_t address) const {
  const auto holds = [&](const auto& part) { return address >= part.first && address < part.second; };
  return address - loop.address < loop.size || std::ranges::any_of(loop_parts, holds);
}

}  // namespace sonde::runtimes::python
