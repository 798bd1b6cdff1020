#include "sonde/replay/bundle.h"

#include <ftw.h>
#include <zstd.h>

#include <cerrno>
#include <cstdio>
#include <numeric>
#include <set>

#include "sonde/base/progress.h"
#include "sonde/base/text.h"
#include "sonde/symbols/build_id_cache.h"

namespace sonde::replay {
namespace {

constexpr size_t kBlock = 512;
constexpr std::string_view kRecordingName = "perf.data";
// Offsets in a tar header. GNU's extensions carry long names and sizes over 8 GB.
constexpr size_t kNameSize = 100, kModeAt = 100, kSizeAt = 124, kChecksumAt = 148, kTypeAt = 156, kMagicAt = 257;
constexpr char kRegularFile = '0', kLongName = 'L';

std::string tar_header(std::string_view name, uint64_t size, char type) {
  std::string header(kBlock, '\0');
  const auto put = [&](size_t at, std::string_view text) { header.replace(at, text.size(), text); };
  put(0, name.substr(0, kNameSize));
  put(kModeAt, "0000600");
  if (size >> 33) {
    header[kSizeAt] = '\x80';
    put(kSizeAt + 4, bytes_of(byte_swap(size)));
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
  if (header[kSizeAt] == '\x80') return byte_swap(load<uint64_t>(header.data() + kSizeAt + 4));
  return parse_integer<uint64_t>(trim(until_nul(header.substr(kSizeAt, 12))), 8);
}

bool stays_inside(std::string_view name) {
  const auto parts = split(name, '/');
  return !parts.empty() && std::find(parts.begin(), parts.end(), "..") == parts.end();
}

class CompressedTar {
 public:
  CompressedTar(Output& out, uint64_t total)
      : out_(out), buffer_(ZSTD_CStreamOutSize(), '\0'), progress_("Bundling", total) {}

  Status add(std::string_view name, std::string_view content, char type = kRegularFile) {
    if (name.size() > kNameSize) SONDE_TRY(add("././@LongLink", std::string(name) + '\0', kLongName));
    SONDE_TRY(compress(tar_header(name, content.size(), type)));
    SONDE_TRY(compress(content));
    return compress(std::string(align_up(content.size(), kBlock) - content.size(), '\0'));
  }
  Status finish() {
    SONDE_TRY(compress(std::string(2 * kBlock, '\0'), ZSTD_e_end));
    return out_.flush();
  }

 private:
  Status compress(std::string_view bytes, ZSTD_EndDirective directive = ZSTD_e_continue) {
    ZSTD_inBuffer in{bytes.data(), bytes.size(), 0};
    for (size_t pending = 1; (in.pos < in.size || (directive == ZSTD_e_end && pending)) && !out_.failed();) {
      ZSTD_outBuffer room{buffer_.data(), buffer_.size(), 0};
      pending = ZSTD_compressStream2(zstd_.get(), &room, &in, directive);
      if (ZSTD_isError(pending)) return fail("cannot compress the bundle: {}", ZSTD_getErrorName(pending));
      out_.write({buffer_.data(), room.pos});
      progress_.update(done_ + in.pos);
    }
    done_ += bytes.size();
    return {};
  }

  Output& out_;
  std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> zstd_{ZSTD_createCCtx(), ZSTD_freeCCtx};
  std::string buffer_;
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
    for (const symbols::SourceFile& file : object->source_files()) {
      std::string name =
          file.build_id.size() < 2
              ? "root/" + file.path.substr(file.path.starts_with('/'))
              : fmt::format(".debug/{}/{}", symbols::build_id_link(file.build_id.substr(0, 20)), file.role);
      if (stays_inside(name) && names.insert(name).second) members.push_back({std::move(name), file.content});
    }
  }
  return members;
}

Status write_bundle(std::string_view recording, const std::vector<BundleMember>& members, Output& out) {
  uint64_t total = recording.size();
  for (const BundleMember& member : members) total += member.content.size();
  CompressedTar tar(out, total);
  SONDE_TRY(tar.add(kRecordingName, recording));
  for (const BundleMember& member : members) SONDE_TRY(tar.add(member.name, member.content));
  return tar.finish();
}

bool is_bundle(std::string_view bytes) {
  return bytes.size() >= kBlock && until_nul(bytes.substr(0, kNameSize)) == kRecordingName &&
         bytes.substr(kMagicAt, 5) == "ustar";
}

Result<std::vector<BundleMember>> parse_bundle(std::string_view tar) {
  std::vector<BundleMember> members;
  std::string_view long_name;
  for (ByteReader reader(tar); reader.remaining() >= kBlock && reader.rest()[0] != '\0';) {
    const size_t offset = tar.size() - reader.remaining();
    const std::string_view header = reader.bytes(kBlock);
    const std::string_view name =
        until_nul(long_name.empty() ? header.substr(0, kNameSize) : std::exchange(long_name, {}));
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
  std::string folder = temporary_directory() + "/sonde-XXXXXX";
  constexpr const char* kNeedsRoom = "set TMPDIR to a folder with room for the bundle";
  if (!::mkdtemp(folder.data())) return system_error(errno, "cannot create {}", folder).with_hint(kNeedsRoom);
  std::unique_ptr<UnpackedBundle> bundle(new UnpackedBundle);
  bundle->folder_ = folder;
  for (const BundleMember& member : members) {
    if (member.name == kRecordingName) {
      bundle->recording_ = member.content;
      continue;
    }
    const std::string path = folder + '/' + member.name;
    SONDE_TRY(make_directories(std::string(directory_name(path))));
    if (Status written = write_file(path, member.content); !written) return written.take_error().with_hint(kNeedsRoom);
  }
  return bundle;
}

UnpackedBundle::~UnpackedBundle() {
  ::nftw(
      folder_.c_str(), [](const char* path, const struct stat*, int, FTW*) { return std::remove(path); }, 16,
      FTW_DEPTH | FTW_PHYS);
}

void UnpackedBundle::direct_search_here(symbols::SearchOptions& options) const {
  options.cache = folder_ + "/.debug";
  if (options.symfs.empty()) options.symfs = folder_ + "/root";
  options.this_machine = false;
}

}  // namespace sonde::replay
