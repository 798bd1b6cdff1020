#include "memory.h"

#include <cerrno>

#include "sonde/base/bytes.h"
#include "sonde/base/process.h"

namespace sonde::runtimes {

std::string Memory::bytes(uint64_t address, size_t size) const {
  std::string found(size, '\0');
  return read(address, found.data(), size) ? found : "";
}

std::string Memory::c_string(uint64_t address) const {
  constexpr uint64_t kLongest = 128, kSmallestPage = 4096;
  std::string found = bytes(address, kLongest);
  if (found.empty()) found = bytes(address, std::min(kLongest, kSmallestPage - address % kSmallestPage));
  return std::string(until_nul(found));
}

bool LiveMemory::read(uint64_t address, void* to, size_t size) const {
  return read_process_memory(pid_, address, to, size) == size;
}

bool LiveMemory::is_forbidden(uint64_t mapped_address) const {
  char byte = 0;
  return !read(mapped_address, &byte, sizeof byte) && errno == EPERM;
}

}  // namespace sonde::runtimes
