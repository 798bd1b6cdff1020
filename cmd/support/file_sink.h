// Stores a capture: in one file, in a series of files, or as a flight recorder that writes only when asked.
#pragma once

#include <atomic>
#include <deque>

#include "sonde/capture/task_ledger.h"
#include "support/output_file.h"
#include "support/record_session.h"

namespace sonde::cmd {

// Records `command`, or the options' other target, and returns the exit status.
Result<int> record_to_file(const RecordOptions& options, const std::vector<std::string>& command,
                           Invocation& invocation, const EventFeed* feed = nullptr);

class FileSink : public capture::RecordSink {
 public:
  // `flight_bytes` is how much --overwrite keeps.
  FileSink(const FileOptions& options, perfdata::Metadata metadata, uint64_t flight_bytes, const Console& console);

  // Proves that the output can be written, without touching what is there.
  Status open();
  // Takes the output's name, once the command has started.
  Status install();

  Status write(std::string_view records) override;
  Status end_round() override;
  Status snapshot() override;
  Status finish() override;
  bool wants_more() const override { return !full_; }

  // "wrote 1,234 samples (56.7 KB) to perf.data".
  std::string summary() const;

 private:
  struct Block {
    std::string records;
    bool ends_round = false;
  };

  Status write_within_limit(std::string_view records);
  void remember(std::string_view records);
  Status write_remembered();
  Status close_file(bool add_timestamp);
  Status switch_file();

  const FileOptions& options_;
  perfdata::Metadata metadata_;
  const Console& console_;
  std::unique_ptr<OutputFile> file_;
  std::optional<capture::TaskLedger> ledger_;  // of what precedes the next file
  uint64_t opened_at_ = 0;
  std::atomic<bool> full_ = false;

  std::deque<Block> flight_;
  uint64_t flight_bytes_ = 0, flight_capacity_;

  std::deque<std::string> kept_paths_;
  uint64_t files_ = 0, samples_ = 0, bytes_ = 0;
};

}  // namespace sonde::cmd
