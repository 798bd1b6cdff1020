// perf.data, all the way from its header to the text of report and script.
#include "sonde/output/header.h"
#include "sonde/output/report.h"
#include "sonde/output/script_text.h"
#include "sonde/replay/recording.h"

namespace {

using namespace sonde;

struct Both : replay::Consumer {
  Both(replay::Replay& replay, Output& out)
      : profile(replay, {}),
        printer(replay, {.show_tasks = true, .show_maps = true, .show_switches = true, .show_lost = true}, out) {}

  void on_sample(const replay::Sample& sample) override {
    profile.on_sample(sample);
    printer.on_sample(sample);
  }
  void on_record(perfdata::Record record, const replay::Sample& when) override { printer.on_record(record, when); }

  profile::Profile profile;
  output::ScriptPrinter printer;
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  auto reader = perfdata::Reader::from_memory({reinterpret_cast<const char*>(data), size});
  if (!reader) return 0;
  // Paths in the input must lead nowhere.
  auto recording = replay::Recording::over(reader.take(), {.search = {.symfs = "/dev/null", .this_machine = false}});
  if (!recording) return 0;
  Output out;
  Both both((*recording)->replay(), out);
  if (!(*recording)->play(both, false)) return 0;
  output::print_header(**recording, out);
  output::print_report_table(profile::Histogram(both.profile, {}), {.row_limit = 1}, out);
  profile::unnamed_code(both.profile);
  (*recording)->reader().notices();
  return 0;
}
