#include "named_object.h"

#include <algorithm>

#include "sonde/base/file.h"
#include "sonde/base/text.h"
#include "sonde/import/pprof_notes.h"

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
  if (path == kAnyJit) return ObjectKind::kJit;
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

}  // namespace

std::shared_ptr<NamedObject> NamedObject::at(std::string_view path, Error problem, std::string build_id) {
  const ObjectKind kind = kind_of_object(path);
  if (kind == ObjectKind::kInterpretedSource || kind == ObjectKind::kJitSource) take_until(path, ']');
  return std::make_shared<NamedObject>(path, kind, std::move(problem), std::move(build_id));
}

NamedObject::NamedObject(std::string_view path, ObjectKind kind, Error problem, std::string build_id)
    : Object(kind, std::string(path.empty() ? "[unknown]" : path), name_of_object(path, kind), std::move(build_id)),
      problem_(std::move(problem)) {}

bool NamedObject::is_in_kernel(uint64_t address) const {
  constexpr uint64_t kFirstKernelAddress = 0xff00'0000'0000'0000;
  if (kind() == ObjectKind::kUnknown) return address >= kFirstKernelAddress;
  return kind() == ObjectKind::kKernel || kind() == ObjectKind::kModule;
}

replay::FrameKind NamedObject::frame_kind(uint64_t address) const {
  using replay::FrameKind;
  if (kind() == ObjectKind::kJit || kind() == ObjectKind::kJitSource) return FrameKind::kJit;
  if (kind() == ObjectKind::kInterpretedSource) return FrameKind::kInterpreted;
  return is_in_kernel(address) ? FrameKind::kKernel : FrameKind::kNative;
}

}  // namespace sonde::importers
