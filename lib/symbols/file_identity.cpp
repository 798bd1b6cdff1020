#include "file_identity.h"

#include "sonde/base/bytes.h"

namespace sonde::symbols {
namespace {

// A real generation has 32 bits. These top bits say that the rest of the field is a time.
constexpr unsigned kChangeTimeBits = 62;
constexpr uint64_t kChangeTimeTag = 0b10;
constexpr uint64_t kChangeTimeMask = (uint64_t{1} << kChangeTimeBits) - 1;

}  // namespace

FileIdentity FileIdentity::of(const perfdata::MapRecord& map) {
  FileIdentity file{map.device, map.inode};
  if (map.inode_generation >> kChangeTimeBits == kChangeTimeTag)
    file.changed_at = static_cast<int64_t>(map.inode_generation & kChangeTimeMask);
  else
    file.generation = static_cast<uint32_t>(map.inode_generation);
  return file;
}

uint64_t FileIdentity::field_for(int64_t changed_at) {
  return kChangeTimeTag << kChangeTimeBits | (static_cast<uint64_t>(changed_at) & kChangeTimeMask);
}

bool FileIdentity::is_inode_of(const FileStatus& file) const {
  return inode == file.inode && (generation == 0 || file.generation == 0 || generation == file.generation);
}

// Devices are not compared: they are numbered anew at each boot, and for each run of a container.
bool FileIdentity::matches(const FileStatus& file) const {
  if (!is_inode_of(file)) return false;
  if (changed_at == 0 || changed_at == file.changed_at) return true;
  return file.deleted && changed_at != kLost && file.modified_at <= changed_at;  // deleting counts as a change
}

std::string FileIdentity::cache_key() const {
  std::string key;
  append_bytes(key, changed_at);
  append_bytes(key, inode);
  append_bytes(key, static_cast<uint32_t>(device));
  return key;
}

}  // namespace sonde::symbols
