// Stores a capture: in one file, in a series of files, or as a flight recorder that writes only when asked.
#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "sonde/capture/sink.h"
#include "sonde/record/output_file.h"
#include "sonde/record/ring_file.h"
#include "sonde/record/task_ledger.h"

namespace sonde::record {

class FileSink : public capture::RecordSink {
 public:
  // `flight_bytes` is how much --overwrite keeps.
  FileSink(FileOptions options, perfdata::Metadata metadata, uint64_t flight_bytes, const Console& console);
  ~FileSink() override;

  // Proves that the output can be written, without touching what is there.
  Status open();
  // Once the command has started. A flight recorder forks its caretaker here, while no other thread is at work. Any
  // other output takes its name at the next call, so that the thread that drains the rings does not wait for the disk.
  void start();

  Status write(std::string_view records) override;
  Status end_round() override;
  Status snapshot() override;
  Status finish() override;
  bool wants_more() const override { return !full_; }

  // The name of the last file that was finished.
  const std::string& last_path() const { return kept_paths_.back(); }
  // "wrote 1,234 samples (56.7 KB) to perf.data".
  std::string summary() const;
  // "[ perf record: Captured and wrote 0.055 MB perf.data (1234 samples) ]".
  std::string perfs_summary() const;

 private:
  struct Block {
    std::string records;
    bool ends_round = false;
  };

  Status write_within_limit(std::string_view records);
  void remember(std::string_view records);
  void start_ring_file();
  void update_ring_file(const std::function<Status(RingFile&)>& update);
  Status write_remembered(bool is_timestamped);
  Status install_if_due();
  Status open_file();
  std::string next_timestamped_path();
  Status give_timestamped_name();
  Status close_file(bool add_timestamp);
  Status switch_file();

  FileOptions options_;
  perfdata::Metadata metadata_;
  const Console& console_;
  std::unique_ptr<OutputFile> file_;
  std::optional<TaskLedger> ledger_;  // of what precedes the next file
  uint64_t opened_at_ = 0;
  uint64_t last_timestamp_ = 0;  // in hundredths of a second
  bool is_install_due_ = false;
  std::atomic<bool> full_ = false;

  std::deque<Block> flight_;
  uint64_t flight_bytes_ = 0;
  uint64_t flight_capacity_;
  std::unique_ptr<RingFile> ring_file_;

  std::deque<std::string> kept_paths_;
  // Of the files that are closed.
  uint64_t files_ = 0;
  uint64_t samples_ = 0;
  uint64_t bytes_ = 0;
};

}  // namespace sonde::record
