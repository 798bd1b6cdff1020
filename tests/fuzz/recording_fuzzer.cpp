// perf.data, all the way from its header to the text of report and script.
#include "sonde/report/report.h"
#include "sonde/report/tasks.h"
#include "sonde/script/dump.h"
#include "sonde/script/script_text.h"
#include "sonde/stat/print.h"
#include "sonde/stat/stored_counts.h"

namespace {

using namespace sonde;

constexpr size_t kLargestDumped = 16384;  // its text is slow to make

std::unique_ptr<replay::Recording> open_recording(std::string_view bytes) {
  auto reader = perfdata::Reader::from_memory(bytes);
  if (!reader) return nullptr;
  // Paths in the input must lead nowhere.
  auto recording = replay::Recording::over(reader.take(), {.search = {.symfs = "/dev/null", .this_machine = false}});
  return recording ? recording.take() : nullptr;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  const auto recording = open_recording(bytes);
  if (!recording) return 0;
  Output out;
  report::ReportOptions options{.style = {.row_limit = 1}, .header = true};
  const auto profile =
      profile::count_samples(*recording, options.settle(report::SampleTraits::of(recording->replay())));
  if (!profile) return 0;
  report::Origin origin;
  origin.add_recording(*recording, options.header, /*with_topology=*/true);
  report::write_report(origin, *profile, options, out);
  script::ScriptStyle style{.show_tasks = true,
                            .show_maps = true,
                            .show_switches = true,
                            .show_lost = true,
                            .show_cgroups = true,
                            .show_namespaces = true,
                            .show_programs = true};
  if (!style.fields.parse("+iregs,+uregs,+brstacksym,+data_src,+ins_lat,+cgroup,+code_page_size")) __builtin_trap();
  if (!script::print_samples(*open_recording(bytes), style, out)) __builtin_trap();  // it has just been read whole
  if (!report::print_tasks(*open_recording(bytes), /*with_maps=*/true, out)) __builtin_trap();
  if (size <= kLargestDumped && !script::dump_records(*open_recording(bytes), "", out)) __builtin_trap();
  if (const auto tables = counting::read_stored_counts(open_recording(bytes)->reader(), /*by_cpu=*/false))
    for (const counting::Table& table : *tables) counting::print_table(table, {}, out);
  return 0;
}
