// A recording together with the files that its names come from: a zstd-compressed tar archive that holds
// perf.data, .debug/.build-id/ for objects with a build id, and root/ for those without.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sonde/base/compression.h"
#include "sonde/base/output.h"
#include "sonde/base/temporary.h"
#include "sonde/replay/frames.h"
#include "sonde/symbols/object_store.h"

namespace sonde::replay {

struct BundleMember {
  std::string name;
  std::string_view content;
};

// The files of the objects that these frames are in, each once.
std::vector<BundleMember> bundle_members(const Frames& frames);
Status write_bundle(std::string_view recording, const std::vector<BundleMember>& members, Output& out,
                    std::optional<Codec> codec = Codec::kZstd);

// Regular files only. Names that could lead out of a folder are an error.
Result<std::vector<BundleMember>> parse_bundle(std::string_view tar);

// The members in a private temporary folder, for as long as this lives.
class UnpackedBundle {
 public:
  static Result<std::unique_ptr<UnpackedBundle>> unpack(std::string_view tar);

  std::string_view recording() const { return recording_; }  // within `tar`
  void direct_search_here(symbols::SearchOptions& options) const;

 private:
  explicit UnpackedBundle(TemporaryFolder folder) : folder_(std::move(folder)) {}

  TemporaryFolder folder_;
  std::string_view recording_;
};

}  // namespace sonde::replay
