// doctor's checks. Each tries the thing itself where that changes nothing, and reads settings only to explain.
#pragma once

#include <string>
#include <vector>

namespace sonde::cmd {

enum class Verdict { kOk, kLimited, kNo };

struct Finding {
  std::string name;  // stable: scripts select by it
  Verdict verdict;
  std::string detail;
  std::string fix;
};

// Always the same checks, in the same order.
std::vector<Finding> run_checkup();

}  // namespace sonde::cmd
