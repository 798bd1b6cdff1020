// What a frame is called in a picture, a comparison or an export.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "sonde/replay/frames.h"

namespace sonde::flamegraph {

// A thread's name stands below its stacks as if it were a frame.
enum class CodeKind : uint8_t { kUser, kKernel, kInlined, kJit, kThread, kInterpreted, kInterpreter };
constexpr CodeKind kCodeKinds[] = {CodeKind::kUser,   CodeKind::kKernel,      CodeKind::kInlined,    CodeKind::kJit,
                                   CodeKind::kThread, CodeKind::kInterpreted, CodeKind::kInterpreter};

CodeKind code_kind_of(replay::FrameKind kind);
std::string_view kind_name(CodeKind kind);
// Its place in kCodeKinds, for files that list the kinds and refer to them by number.
uint32_t kind_number(CodeKind kind);

struct Label {
  std::string name, module;
  CodeKind kind = CodeKind::kUser;
  bool is_of_runtime = false;  // the module is a source file of Python, Java or the like

  bool operator==(const Label&) const = default;
};

// All of a module's code that has no symbol gets one name, such as "[libc.so.6]".
Label label_of(const replay::Function& function);

// Whether it is "[sleeping]" or "[waiting for a CPU]". Files give these the kernel's kind, or none, but they are no
// code, so pictures tell them apart.
bool is_waiting(const Label& label);
constexpr std::string_view kWaitingName = "waiting";  // in place of their kind's

// "#rrggbb", light enough for dark text.
std::string frame_colour(const Label& label);

// Without the endings that compilers give to copies and parts of a function, such as ".isra.0" and ".cold",
// and without a symbol version.
std::string_view stable_name(std::string_view name);
// Drops a name's leading scopes until it fits, since the last part says most.
std::string_view without_scopes(std::string_view name, size_t room);

}  // namespace sonde::flamegraph
