#include "sonde/script/script_text.h"

#include <algorithm>

#include "batch_text.h"

namespace sonde::script {
namespace {

class SamplePrinter final : public replay::BatchConsumer {
 public:
  // A relative time depends on the lines before it, so those are all made by one worker.
  SamplePrinter(const ScriptStyle& style, const replay::ReplayOptions& options, Output& out)
      : style_(style),
        options_(options),
        size_(style.relative_time || style.delta_time ? 1 : worker_count()),
        formatters_(size_.workers),
        texts_(size_.slots),
        out_(out) {}

  PipelineSize size() const override { return size_; }
  // The text of a stack is ten times its record.
  uint64_t batch_bytes() const override { return uint64_t{16} << 10; }

  void work(const replay::Batch& batch, replay::BatchReader& reader, unsigned slot, unsigned worker) override {
    if (!formatters_[worker]) formatters_[worker] = std::make_unique<BatchText>(style_, options_);
    formatters_[worker]->format(batch, reader, texts_[slot]);
  }

  bool commit(const replay::Batch& /*batch*/, unsigned slot) override {
    out_.write(texts_[slot]);
    return !out_.failed();
  }

  Printed printed() const {
    Printed all;
    absl::flat_hash_map<const symbols::Object*, uint64_t> unnamed;
    for (const std::unique_ptr<BatchText>& formatter : formatters_) {
      if (!formatter) continue;
      all.samples += formatter->samples();
      for (const auto& [object, samples] : formatter->unnamed()) unnamed[object] += samples;
    }
    for (const auto& [object, samples] : unnamed) {
      const double share = static_cast<double>(samples) / static_cast<double>(all.samples);
      all.unnamed_code.push_back({object, samples, samples, share, share});
    }
    std::sort(all.unnamed_code.begin(), all.unnamed_code.end());
    return all;
  }

 private:
  const ScriptStyle& style_;
  const replay::ReplayOptions& options_;
  const PipelineSize size_;
  std::vector<std::unique_ptr<BatchText>> formatters_;  // by worker
  std::vector<std::string> texts_;                      // by slot
  Output& out_;
};

}  // namespace

Result<Printed> print_samples(replay::Recording& recording, const ScriptStyle& style, Output& out, bool show_progress) {
  SamplePrinter printer(style, recording.replay().options(), out);
  SONDE_TRY(recording.play(printer, show_progress));
  return printer.printed();
}

}  // namespace sonde::script
