#include "palette.h"

#include <fmt/core.h>

#include <algorithm>

namespace sonde::flamegraph {
namespace {

constexpr unsigned kFull = 255, kLegendPlace = 96;

struct Rgb {
  unsigned red, green, blue;
};
struct Gradient {
  Rgb from, to;
};

constexpr Gradient kWaitingGradient{{0xa8, 0x8a, 0xe6}, {0xb6, 0x9a, 0xec}};  // purple

Gradient gradient_of(CodeKind kind) {
  switch (kind) {
    case CodeKind::kUser:
      return {{0xf4, 0x91, 0x5e}, {0xfc, 0xd0, 0x6b}};  // orange
    case CodeKind::kKernel:
      return {{0x7f, 0xb2, 0xf0}, {0xa9, 0xd1, 0xf7}};  // blue
    case CodeKind::kInlined:
      return {{0xdc, 0xc1, 0xe8}, {0xec, 0xd9, 0xef}};  // violet
    case CodeKind::kJit:
      return {{0x7f, 0xcf, 0x8f}, {0xb5, 0xe0, 0x8c}};  // green
    case CodeKind::kInterpreted:
      return {{0x66, 0xcc, 0xc4}, {0x9f, 0xe2, 0xd6}};  // teal
    case CodeKind::kInterpreter:
      return {{0xd9, 0xbf, 0x9e}, {0xe8, 0xd7, 0xba}};  // sand
    case CodeKind::kThread:
      break;
  }
  return {{0xcc, 0xd1, 0xd9}, {0xd8, 0xdc, 0xe2}};  // grey
}

// `place` runs from 0 to kFull along the gradient.
std::string shade(const Gradient& gradient, unsigned place) {
  const auto [from, to] = gradient;
  const auto mix = [place](unsigned start, unsigned end) { return (start * (kFull - place) + end * place) / kFull; };
  return fmt::format("#{:02x}{:02x}{:02x}", mix(from.red, to.red), mix(from.green, to.green), mix(from.blue, to.blue));
}

}  // namespace

// FNV-1a, since library hashes differ from run to run. Its top byte is poorly mixed until it has been multiplied.
std::string frame_colour(const Label& label) {
  constexpr uint32_t kFnvBasis = 2166136261, kFnvPrime = 16777619, kGoldenRatio = 0x9e3779b1;
  constexpr int kBelowTopByte = 24;
  uint32_t hash = kFnvBasis;
  for (const unsigned char byte : label.name) hash = (hash ^ byte) * kFnvPrime;
  return shade(is_waiting(label) ? kWaitingGradient : gradient_of(label.kind), (hash * kGoldenRatio) >> kBelowTopByte);
}

std::string kind_colour(CodeKind kind) { return shade(gradient_of(kind), kLegendPlace); }

std::string waiting_colour() { return shade(kWaitingGradient, kLegendPlace); }

std::string change_colour(uint64_t before, uint64_t after) {
  constexpr Gradient kRise{{0xf6, 0xdc, 0xd8}, {0xf0, 0x70, 0x64}}, kFall{{0xda, 0xe6, 0xf6}, {0x6c, 0xa6, 0xee}};
  if (before == after) return kind_colour(CodeKind::kThread);
  const double kept = static_cast<double>(std::min(before, after)) / static_cast<double>(std::max(before, after));
  return shade(after > before ? kRise : kFall, static_cast<unsigned>(kFull * (1 - kept)));
}

}  // namespace sonde::flamegraph
