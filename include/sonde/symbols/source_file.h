// A file that an object's names came from, for bundling.
#pragma once

#include <string>
#include <string_view>

namespace sonde::symbols {

struct SourceFile {
  std::string role;      // its name in a build-id cache: "elf", "debug", "dwo", "dwp", "vdso", "kallsyms" or "map"
  std::string path;      // where it would be looked for if it had no build id
  std::string build_id;  // or whatever else it is looked for by in such a cache
  std::string_view content;
};

}  // namespace sonde::symbols
