#include "palette.h"

#include <array>

namespace sonde::web {
namespace {

// `place` runs from 0 to 255 between the kind's two ends.
std::string shade(digest::CodeKind kind, unsigned place) {
  constexpr std::array<unsigned, 2> kEnds[] = {
      {0xf4915e, 0xfcd06b}, {0x7fb2f0, 0xa9d1f7}, {0xdcc1e8, 0xecd9ef}, {0x7fcf8f, 0xb5e08c}, {0xccd1d9, 0xd8dce2}};
  const auto [from, to] = kEnds[static_cast<size_t>(kind)];
  const auto mix = [&, from = from, to = to](int shift) {
    return (((from >> shift) & 255) * (255 - place) + ((to >> shift) & 255) * place) / 255;
  };
  return fmt::format("#{:02x}{:02x}{:02x}", mix(16), mix(8), mix(0));
}

}  // namespace

std::string frame_colour(const digest::Label& label) {
  uint32_t hash = 2166136261;  // FNV-1a, since library hashes differ from run to run
  for (const unsigned char byte : label.name) hash = (hash ^ byte) * 16777619;
  return shade(label.kind, (hash * 0x9e3779b1) >> 24);
}

std::string kind_colour(digest::CodeKind kind) { return shade(kind, 96); }

}  // namespace sonde::web
