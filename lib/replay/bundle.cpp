#include "sonde/replay/bundle.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "sonde/base/bytes.h"
#include "sonde/base/compression.h"
#include "sonde/base/progress.h"
#include "sonde/base/text.h"
#include "sonde/symbols/build_id_cache.h"

namespace sonde::replay {
namespace {

constexpr size_t kBlock = 512;
constexpr std::string_view kRecordingName = "perf.data";
// Offsets in a tar header. GNU's extensions carry long names and sizes over 8 GB.
constexpr size_t kNameSize = 100, kModeAt = 100, kSizeAt = 124, kChecksumAt = 148, kTypeAt = 156, kMagicAt = 257;
constexpr size_t kSizeSize = 12;
// A size too large for the field's 11 octal digits is marked, and stands big-endian in its last 8 bytes.
constexpr uint64_t kLargestOctalSize = 077777777777;
constexpr char kBinarySizeMark = '\x80';
constexpr size_t kBinarySizeAt = kSizeAt + kSizeSize - sizeof(uint64_t);
constexpr char kRegularFile = '0', kLongName = 'L';

std::string tar_header(std::string_view name, uint64_t size, char type) {
  std::string header(kBlock, '\0');
  const auto put = [&](size_t at, std::string_view text) { header.replace(at, text.size(), text); };
  put(0, name.substr(0, kNameSize));
  put(kModeAt, "0000600");
  if (size > kLargestOctalSize) {
    header[kSizeAt] = kBinarySizeMark;
    put(kBinarySizeAt, bytes_of(byte_swap(size)));
  } else {
    put(kSizeAt, fmt::format("{:011o}", size));
  }
  put(kChecksumAt, "        ");
  header[kTypeAt] = type;
  put(kMagicAt, "ustar  ");
  const unsigned sum =
      std::accumulate(header.begin(), header.end(), 0U, [](unsigned s, unsigned char c) { return s + c; });
  put(kChecksumAt, fmt::format("{:06o}", sum) + '\0');
  return header;
}

std::optional<uint64_t> member_size(std::string_view header) {
  if (header[kSizeAt] == kBinarySizeMark) return byte_swap(load<uint64_t>(header.data() + kBinarySizeAt));
  return parse_integer<uint64_t>(trim(until_nul(header.substr(kSizeAt, kSizeSize))), 8);
}

bool stays_inside(std::string_view name) {
  const auto parts = split(name, '/');
  return !parts.empty() && std::find(parts.begin(), parts.end(), "..") == parts.end();
}

// The cache's layout makes a folder of a build id's first byte, so it needs two.
std::string member_name(const symbols::SourceFile& file) {
  constexpr size_t kShortestId = 2, kLongestId = 20;
  if (file.build_id.size() >= kShortestId)
    return fmt::format(".debug/{}/{}", symbols::build_id_link(file.build_id.substr(0, kLongestId)), file.role);
  return (file.path.starts_with('/') ? "root" : "root/") + file.path;
}

class CompressedTar {
 public:
  CompressedTar(std::optional<Compressor> compressor, Output& out, uint64_t total)
      : compressor_(std::move(compressor)), out_(out), progress_("Bundling", total) {}

  Status add(std::string_view name, std::string_view content, char type = kRegularFile) {
    if (name.size() > kNameSize) SONDE_TRY(add("././@LongLink", std::string(name) + '\0', kLongName));
    SONDE_TRY(write(tar_header(name, content.size(), type)));
    constexpr size_t kProgressStep = size_t{1} << 20;
    for (size_t at = 0; at < content.size(); at += kProgressStep) SONDE_TRY(write(content.substr(at, kProgressStep)));
    return write(std::string(align_up(content.size(), kBlock) - content.size(), '\0'));
  }
  Status finish() {
    SONDE_TRY(write(std::string(2 * kBlock, '\0'), Compressor::Then::kFinish));
    return out_.flush();
  }

 private:
  Status write(std::string_view bytes, Compressor::Then then = Compressor::Then::kContinue) {
    done_ += bytes.size();
    progress_.update(done_);
    const auto store = [this](std::string_view piece) {
      out_.write(piece);
      return out_.failed() ? out_.flush() : Status();
    };
    return compressor_ ? compressor_->write(bytes, then, store) : store(bytes);
  }

  std::optional<Compressor> compressor_;  // none for a plain archive
  Output& out_;
  Progress progress_;
  uint64_t done_ = 0;
};

}  // namespace

std::vector<BundleMember> bundle_members(const Frames& frames) {
  std::vector<BundleMember> members;
  std::set<std::string> names;
  std::set<const symbols::Object*> seen;
  for (FunctionId function = 0; function < frames.function_count(); ++function) {
    symbols::Object* object = frames.function(function).object;
    if (!seen.insert(object).second) continue;
    std::vector<symbols::SourceFile> files = object->source_files();
    if (const symbols::DebugInfo* debug_info = object->debug_info_in_use())
      for (symbols::SourceFile& file : debug_info->source_files()) files.push_back(std::move(file));
    for (const symbols::SourceFile& file : files) {
      std::string name = member_name(file);
      if (stays_inside(name) && names.insert(name).second) members.push_back({std::move(name), file.content});
    }
  }
  return members;
}

Status write_bundle(std::string_view recording, const std::vector<BundleMember>& members, Output& out,
                    std::optional<Codec> codec) {
  uint64_t total = recording.size();
  for (const BundleMember& member : members) total += member.content.size();
  std::optional<Compressor> compressor;
  if (codec) compressor = SONDE_TRY(Compressor::create(*codec));
  CompressedTar tar(std::move(compressor), out, total);
  SONDE_TRY(tar.add(kRecordingName, recording));
  for (const BundleMember& member : members) SONDE_TRY(tar.add(member.name, member.content));
  return tar.finish();
}

Result<std::vector<BundleMember>> parse_bundle(std::string_view tar) {
  std::vector<BundleMember> members;
  std::string_view long_name;
  for (ByteReader reader(tar); reader.remaining() >= kBlock && reader.rest()[0] != '\0';) {
    const size_t offset = tar.size() - reader.remaining();
    const std::string_view header = reader.bytes(kBlock);
    const std::string_view name = until_nul(long_name.empty() ? header.substr(0, kNameSize) : long_name);
    long_name = {};
    const auto size = member_size(header);
    if (!size || !stays_inside(name))
      return fail("the bundle is damaged: its entry at offset {} has a bad name or size", offset)
          .with_hint("make it again with 'sonde archive'");
    // What there is of a cut recording is still worth reading, but half an object is not.
    const bool whole = *size <= reader.remaining();
    const std::string_view content = reader.bytes(std::min<uint64_t>(*size, reader.remaining()));
    reader.skip(align_up(content.size(), kBlock) - content.size());
    if (header[kTypeAt] == kLongName) long_name = content;
    if (header[kTypeAt] == kRegularFile && (whole || name == kRecordingName))
      members.push_back({std::string(name), content});
  }
  return members;
}

Result<std::unique_ptr<UnpackedBundle>> UnpackedBundle::unpack(std::string_view tar) {
  const std::vector<BundleMember> members = SONDE_TRY(parse_bundle(tar));
  constexpr const char* kNeedsRoom = "set TMPDIR to a folder with room for the bundle";
  auto folder = TemporaryFolder::create();
  if (!folder) return folder.take_error().with_hint(kNeedsRoom);
  std::unique_ptr<UnpackedBundle> bundle(new UnpackedBundle(folder.take()));
  for (const BundleMember& member : members) {
    if (member.name == kRecordingName) {
      bundle->recording_ = member.content;
      continue;
    }
    const std::string path = bundle->folder_.path() + '/' + member.name;
    SONDE_TRY(make_directories(std::string(directory_name(path))));
    if (Status written = write_file(path, member.content); !written) return written.take_error().with_hint(kNeedsRoom);
  }
  return bundle;
}

void UnpackedBundle::direct_search_here(symbols::SearchOptions& options) const {
  options.cache = folder_.path() + "/.debug";
  if (options.symfs.empty()) options.symfs = folder_.path() + "/root";
  options.this_machine = false;
}

}  // namespace sonde::replay
