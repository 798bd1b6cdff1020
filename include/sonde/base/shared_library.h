// A library that is loaded when it is first needed, so that no other command starts slower for it.
// It is all in this header, so that the static build, which uses none, does not link the loader.
#pragma once

#include <dlfcn.h>

#include <string>

#include "sonde/base/result.h"

namespace sonde {

class SharedLibrary {
 public:
  // Who may use its symbols: only we, or also the libraries that are loaded later.
  enum class Scope { kOwn = RTLD_LOCAL, kShared = RTLD_GLOBAL };

  // It stays loaded, since it may have threads and handlers of its own. `package` is Debian's name for it.
  static Result<SharedLibrary> load(std::string file, std::string_view package, Scope scope = Scope::kOwn) {
    void* const handle = ::dlopen(file.c_str(), RTLD_NOW | static_cast<int>(scope));
    if (handle) return SharedLibrary(handle, std::move(file));
    return fail("cannot load {}", ::dlerror()).with_hint(fmt::format("install the package {}", package));
  }

  template <typename Function>
  Status find(const char* name, Function*& function) const {
    function = reinterpret_cast<Function*>(::dlsym(handle_, name));
    return function ? Status() : fail("{} has no {}", file_, name).with_hint("install a newer version of it");
  }

 private:
  SharedLibrary(void* handle, std::string file) : handle_(handle), file_(std::move(file)) {}

  void* handle_;
  std::string file_;
};

}  // namespace sonde
