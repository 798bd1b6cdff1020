#include <algorithm>
#include <cctype>
#include <set>

#include "sonde/base/text.h"
#include "sonde/script/python.h"

namespace sonde::script {
namespace {

constexpr std::string_view kOpening = R"("""Prints every event. Run it with: sonde script -s perf-script.py"""
import os
import sys

sys.path.append(os.environ["PERF_EXEC_PATH"] + "/scripts/python/Perf-Trace-Util/lib/Perf/Trace")

from Core import flag_str, symbol_str


def trace_begin():
    print("in trace_begin")


def trace_end():
    print("in trace_end")


def show(name, cpu, seconds, nanoseconds, pid, comm, callchain, fields):
    values = ", ".join(f"{field}={value}" for field, value in fields.items())
    print(f"{name:20} {cpu:5} {seconds:05}.{nanoseconds:09} {pid:8} {comm:20} {values}")
    for frame in callchain:
        print(f"\t[{frame['ip']:x}]", frame.get("sym", {}).get("name", ""))


def process_event(param_dict):
    """Called for each sample that is not a tracepoint's."""
    sample = param_dict["sample"]
    show(param_dict["ev_name"], sample["cpu"], *divmod(sample["time"], 10**9), sample["tid"], param_dict["comm"],
         param_dict["callchain"], {"period": sample["period"], "symbol": param_dict.get("symbol")})


def trace_unhandled(event_name, context, event_fields_dict, perf_sample_dict):
    """Called for each tracepoint that has no function of its own."""
    print(event_name, event_fields_dict)
)";

// It takes the function's name, its own parameters, and a line for each of their values.
constexpr std::string_view kHandler = R"(

def {}(
        event_name, context, common_cpu, common_secs, common_nsecs, common_pid, common_comm, common_callchain,
        {}perf_sample_dict):
    show(event_name, common_cpu, common_secs, common_nsecs, common_pid, common_comm, common_callchain, {{
{}    }})
)";

// The names come from a file, and must not be able to become code.
std::string identifier(std::string name) {
  std::replace_if(
      name.begin(), name.end(), [](unsigned char c) { return !std::isalnum(c); }, '_');
  return name.empty() || std::isdigit(static_cast<unsigned char>(name[0])) ? '_' + name : name;
}

std::string handler_for(const tracefs::EventFormat& format) {
  const auto reserved = split(
      "False None True and as assert async await break class continue def del elif else except finally for from "
      "global if import in is lambda nonlocal not or pass raise return try while with yield "
      "show flag_str symbol_str event_name context common_cpu common_secs common_nsecs common_pid common_comm "
      "common_callchain perf_sample_dict",
      ' ');
  std::set<std::string, std::less<>> taken(reserved.begin(), reserved.end());
  std::string parameters;
  std::string values;
  for (const tracefs::Field& field : format.own_fields()) {
    const std::string name = identifier(field.name);
    std::string parameter = name;
    while (!taken.insert(parameter).second) parameter += '_';
    parameters += parameter + ", ";
    const auto tables = format.value_names();
    const auto table =
        std::find_if(tables.begin(), tables.end(), [&](auto& names) { return names.field == field.name; });
    if (table != tables.end())
      parameter =
          fmt::format("{}(event_name, \"{}\", {})", table->is_flags ? "flag_str" : "symbol_str", name, parameter);
    values += fmt::format("        \"{}\": {},\n", name, parameter);
  }
  return fmt::format(kHandler, identifier(format.system + "__" + format.name), parameters, values);
}

}  // namespace

std::string starter_script(replay::Replay& replay) {
  std::string script(kOpening);
  std::set<uint32_t> written;
  for (uint32_t event = 0; event < replay.metadata().events.size(); ++event)
    if (const auto* format = replay.tracepoints().format(event); format && written.insert(format->id).second)
      script += handler_for(*format);
  return script;
}

}  // namespace sonde::script
