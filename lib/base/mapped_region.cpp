#include "mapped_region.h"

#include <fcntl.h>
#include <unistd.h>

#include "sonde/base/file.h"
#include "sonde/base/text.h"

namespace sonde {

MappedRegion::MappedRegion(const void* address) {
  constexpr size_t kBlockSize = 1024;
  const UniqueFd maps(::open("/proc/self/maps", O_RDONLY | O_CLOEXEC));
  std::array<char, kBlockSize> block{};
  size_t length = 0;
  while (true) {
    const ssize_t count = ::read(maps.get(), block.data(), block.size());
    if (count <= 0) return;
    for (const char letter : std::string_view(block.data(), count)) {
      if (letter == '\n') {
        if (take_if_it_holds({line_.data(), length}, reinterpret_cast<uintptr_t>(address))) return;
        length = 0;
      } else if (length < line_.size()) {
        line_[length] = letter;
        ++length;
      }
    }
  }
}

// "START-END PERMISSIONS OFFSET DEVICE INODE PATH"
bool MappedRegion::take_if_it_holds(std::string_view line, uintptr_t address) {
  constexpr int kHexadecimal = 16;
  const auto first = parse_integer<uint64_t>(take_until(line, '-'), kHexadecimal);
  const auto past_last = parse_integer<uint64_t>(take_until(line, ' '), kHexadecimal);
  if (!first || !past_last || address < *first || address >= *past_last) return false;
  start = *first;
  end = *past_last;
  executable = take_until(line, ' ').find('x') != std::string_view::npos;
  take_until(line, ' ');
  take_until(line, ' ');
  inode = parse_integer<uint64_t>(take_until(line, ' ')).value_or(0);
  path = trim(line);
  return true;
}

}  // namespace sonde
