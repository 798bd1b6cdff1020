// The option parser and the small languages of report and script. Each line of the input is one argument.
#include "sonde/base/escape.h"
#include "sonde/base/options.h"
#include "sonde/report/table.h"
#include "sonde/script/script_fields.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace sonde;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  bool flag = false;
  report::CallGraphStyle graph;
  script::ScriptFields fields;
  OptionTable options;
  options.flag({'n', "children"}, flag);
  options.optional_value({'g', "call-graph"}, [&](auto value) { return graph.parse(value.value_or("")); });
  options.value({'F', "fields"}, [&](auto value) { return fields.parse(value); });
  options.value({'s', "sort"}, [](auto value) -> Status { return profile::parse_sort_keys(value); });
  options.value({'t', "time"}, [](auto value) -> Status { return replay::parse_time_ranges(value, {5, 1 << 30}); });
  options.value({'C', "cpu"}, [](auto value) -> Status { return parse_cpu_list(value); });
  options.value({'m', "size"}, [](auto value) -> Status { return parse_size(value); });
  options.attached_value({'z', "duration"}, [](auto value) -> Status { return parse_duration(value.value_or("1")); });
  options.lacks("-b --branch-any");
  const auto lines = split(text.substr(0, 256), '\n');
  const auto parsed = options.parse(std::vector<std::string>(lines.begin(), lines.end()));
  if (!parsed && parsed.error().exit_status != 2) __builtin_trap();
  for (const std::string& escaped : {printable(text), json_string(text), html_text(text), csv_field(text)})
    if (escaped.find_first_of("\033\n") != std::string::npos) __builtin_trap();
  return 0;
}
