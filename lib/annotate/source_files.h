// Finds and reads the source files that DWARF names, and remembers where it looked for those that it did not find.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sonde/symbols/debug_info.h"

namespace sonde::annotate {

class SourceFiles {
 public:
  // `program` is the file that the code came from. `symfs` may be "".
  SourceFiles(std::vector<std::string> directories, std::string symfs, std::string program)
      : directories_(std::move(directories)), symfs_(std::move(symfs)), program_(std::move(program)) {}

  // Without its indentation. Empty where the file was not found.
  std::optional<std::string> text(symbols::SourceLocation where);
  // Files that are missing, or newer than the program.
  std::vector<std::string> notes() const;

 private:
  struct File {
    std::vector<std::string> tried, lines;
    bool found = false, newer = false;
  };

  std::vector<std::string> candidates(std::string_view path) const;
  File read(std::string_view path) const;

  std::vector<std::string> directories_;
  std::string symfs_, program_;
  std::map<std::string, File, std::less<>> files_;
};

}  // namespace sonde::annotate
