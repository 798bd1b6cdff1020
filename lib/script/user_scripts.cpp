#include "sonde/script/user_scripts.h"

#include <algorithm>

#include "sonde/base/escape.h"
#include "sonde/script/analysis.h"

namespace sonde::script {
namespace {

constexpr std::string_view kPythonSuffix = ".py";

// Its first comment or docstring line.
std::string script_summary(const std::string& path) {
  const auto source = read_file(path);
  if (!source) return printable(source.error().message);
  for (std::string_view line : split(*source, '\n')) {
    if (line.starts_with("#!") || line.find_first_of("#\"") != 0) continue;
    line.remove_prefix(std::min(line.find_first_not_of("#\" "), line.size()));
    if (!line.empty()) return printable(line.substr(0, line.find("\"\"\"")));
  }
  return "";
}

}  // namespace

std::string user_script_folder() {
  const std::string config = environment("XDG_CONFIG_HOME");
  return (config.empty() ? environment("HOME") + "/.config" : config) + "/sonde/scripts";
}

std::string find_user_script(std::string_view name, const std::string& folder) {
  std::vector<std::string> folders = {folder};
  if (const std::string perfs = environment("PERF_EXEC_PATH"); !perfs.empty())
    folders.push_back(perfs + "/scripts/python");
  for (const std::string& place : folders) {
    std::string path = fmt::format("{}/{}{}", place, name, name.ends_with(kPythonSuffix) ? "" : kPythonSuffix);
    if (path_exists(path)) return path;
  }
  return "";
}

void list_analyses(Output& out, const std::string& folder) {
  out.write("Built-in analyses:\n");
  for (const AnalysisInfo& info : all_analyses())
    out.print("  {:<36} {}\n", fmt::format("{} {}", info.name, info.operands), info.summary);
  out.print("\nYour Python scripts, in {}:\n", printable(folder));
  const auto names = list_directory(folder);
  if (!names) {
    if (path_exists(folder)) out.print("  {}\n", printable(names.error().message));
    return;
  }
  for (const std::string& name : *names)
    if (name.ends_with(kPythonSuffix))
      out.print("  {:<36} {}\n", printable(name.substr(0, name.size() - kPythonSuffix.size())),
                script_summary(fmt::format("{}/{}", folder, name)));
}

}  // namespace sonde::script
