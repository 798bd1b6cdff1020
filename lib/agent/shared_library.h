// A library that is loaded when it is first needed, so that no other command starts slower for it.
#pragma once

#include <dlfcn.h>

#include "sonde/base/result.h"

namespace sonde::agent {

class SharedLibrary {
 public:
  // It stays loaded, since it may have threads and handlers of its own.
  static Result<SharedLibrary> load(const char* file, std::string_view package) {
    void* const handle = ::dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (handle) return SharedLibrary(handle, file);
    return fail("cannot load {}", ::dlerror()).with_hint(fmt::format("install the package {}", package));
  }

  template <typename Function>
  Status find(const char* name, Function*& function) const {
    function = reinterpret_cast<Function*>(::dlsym(handle_, name));
    return function ? Status() : fail("{} has no {}", file_, name).with_hint("install a newer version of it");
  }

 private:
  SharedLibrary(void* handle, const char* file) : handle_(handle), file_(file) {}

  void* handle_;
  const char* file_;
};

}  // namespace sonde::agent
