// Helpers for the unit tests.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <string>

#include "sonde/base/file.h"
#include "sonde/base/result.h"

namespace sonde::testing {

// The value of a Result that the test cannot go on without.
template <typename T>
T must(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  return result.take();
}

// "message\nhint" of a Result that must have failed.
inline std::string failure(const Status& result) {
  if (result) throw std::runtime_error("expected an error");
  return result.error().message + '\n' + result.error().hint;
}

inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

class TempDir {
 public:
  TempDir() : path_(std::filesystem::temp_directory_path() / "sonde-test-XXXXXX") {
    if (!::mkdtemp(path_.data())) throw std::runtime_error("cannot create a temporary folder");
  }
  TempDir(const TempDir&) = delete;
  ~TempDir() { std::filesystem::remove_all(path_); }

  const std::string& path() const { return path_; }
  // Writes a file, with the folders above it, and returns its path.
  std::string write(const std::string& name, std::string_view content) const {
    std::string file = path_ + '/' + name;
    must(make_directories(std::string(directory_name(file))));
    must(write_file(file, content));
    return file;
  }

 private:
  std::string path_;
};

}  // namespace sonde::testing
