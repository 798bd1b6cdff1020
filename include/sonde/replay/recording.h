// A perf.data file or a bundle, opened and ready to be replayed once.
#pragma once

#include <memory>
#include <string>

#include "sonde/base/input.h"
#include "sonde/perfdata/reader.h"
#include "sonde/replay/replay.h"

namespace sonde::replay {

class Recording {
 public:
  // `time_ranges` is the text of --time, which can depend on the recording's length.
  static Result<std::unique_ptr<Recording>> open(const std::string& path, ReplayOptions options,
                                                 std::string_view time_ranges = "");
  static Result<std::unique_ptr<Recording>> open(Input input, ReplayOptions options, std::string_view time_ranges = "");
  static Result<std::unique_ptr<Recording>> over(perfdata::Reader reader, ReplayOptions options,
                                                 std::string_view time_ranges = "");

  Status play(Consumer& consumer, bool show_progress = true);
  Status play(BatchConsumer& consumer, bool show_progress = true);

  const perfdata::Metadata& metadata() const { return reader_.metadata(); }
  perfdata::Reader& reader() { return reader_; }
  Replay& replay() { return replay_; }
  // A bundle's files stay unpacked for as long as this is held. Null for a plain recording.
  const std::shared_ptr<const void>& unpacked_files() const { return unpacked_files_; }

 private:
  Recording(perfdata::Reader reader, ReplayOptions options);
  template <typename AnyConsumer>
  Status play_into(AnyConsumer& consumer, bool show_progress);

  std::shared_ptr<const void> unpacked_files_;
  perfdata::Reader reader_;
  Replay replay_;
};

}  // namespace sonde::replay
