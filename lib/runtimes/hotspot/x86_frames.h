// How HotSpot's interpreter uses its frames and registers on x86-64.
#pragma once

#include <cstdint>

namespace sonde::runtimes::hotspot {

constexpr uint64_t kSlot = sizeof(uint64_t);
// How far below the interpreter's frame pointer these are. The JVM exports only the first.
constexpr uint64_t kCallersStackSlot = 1 * kSlot, kMethodSlot = 3 * kSlot, kBytecodeSlot = 8 * kSlot;

// DWARF's numbers. On the way into the interpreter rbx has the method, r13 the caller's stack pointer, and rax for a
// time the return address. Within it r13 points at the bytecode. On the way out rbx has that stack pointer, and r13 the
// return address.
enum Register : uint8_t { kRax = 0, kRbx = 3, kRbp = 6, kRsp = 7, kR13 = 13 };

}  // namespace sonde::runtimes::hotspot
