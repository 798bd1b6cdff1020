// Finds tracefs, or mounts it where only this process sees it, and reads what it says about the kernel.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "sonde/base/file.h"
#include "sonde/base/result.h"

namespace sonde::tracefs {

// Cheap to copy. A private mount is attached to no namespace, so commands that we start are unaffected by it, and it
// goes away with the last copy.
class Tracefs {
 public:
  // Tries tracefs's own mounts, then debugfs's, then a private mount. SONDE_TRACEFS names a folder to use instead.
  static Result<Tracefs> open();
  explicit Tracefs(std::string root) : root_(std::move(root)) {}

  // For a private mount this is under /proc/self/fd, so it means nothing to other programs.
  const std::string& root() const { return root_; }
  std::string path(std::string_view file) const { return root_ + '/' + std::string(file); }
  // The descriptor that keeps a private mount, else -1.
  int private_mount() const { return mount_ ? mount_->get() : -1; }

  bool has(std::string_view file) const { return path_exists(path(file)); }
  Result<std::string> read(std::string_view file) const;
  // Every event that can be enabled, as "system:name", sorted.
  Result<std::vector<std::string>> events() const;

  // Turns the errno of an attempt to `action` ("read set_event") into an error that tells missing privileges,
  // lockdown and other refusals apart.
  static Error explain(int code, std::string_view action);

 private:
  std::string root_;
  std::shared_ptr<UniqueFd> mount_;
};

// Where a table in the form of /proc/mounts says that tracefs may be, best first.
std::vector<std::string> tracefs_candidates(std::string_view mounts);

}  // namespace sonde::tracefs
