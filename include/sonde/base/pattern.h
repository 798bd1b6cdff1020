// A POSIX extended regular expression, as perf's options take.
#pragma once

#include <regex.h>

#include <memory>
#include <string>

#include "sonde/base/result.h"

namespace sonde {

class Pattern {
 public:
  static Result<Pattern> compile(std::string_view text) {
    auto compiled = std::make_unique<regex_t>();
    if (::regcomp(compiled.get(), std::string(text).c_str(), REG_EXTENDED | REG_NOSUB) != 0)
      return usage_error("'{}' is not a regular expression", text).with_hint("regex(7) has the syntax");
    Pattern pattern;
    pattern.compiled_.reset(compiled.release(), [](regex_t* used) {
      ::regfree(used);
      delete used;
    });
    return pattern;
  }

  bool is_in(const std::string& text) const { return ::regexec(compiled_.get(), text.c_str(), 0, nullptr, 0) == 0; }

 private:
  std::shared_ptr<regex_t> compiled_;
};

}  // namespace sonde
