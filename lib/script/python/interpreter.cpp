#include "interpreter.h"

#include <dlfcn.h>

#include "sonde/base/file.h"

namespace sonde::script {
namespace {

// Extension modules expect Python's symbols to be global. The library stays loaded, since they may keep threads.
void* load_libpython() {
  constexpr int kFlags = RTLD_NOW | RTLD_GLOBAL;
  constexpr int kNewestMinor = 20;
  constexpr int kOldestMinor = 9;
  if (const std::string chosen = environment("SONDE_LIBPYTHON"); !chosen.empty())
    return ::dlopen(chosen.c_str(), kFlags);
  void* library = ::dlopen(fmt::format("libpython3.{}.so.1.0", PY_MINOR_VERSION).c_str(), kFlags);
  for (int minor = kNewestMinor; !library && minor >= kOldestMinor; --minor)
    library = ::dlopen(fmt::format("libpython3.{}.so.1.0", minor).c_str(), kFlags);
  return library;
}

}  // namespace

Result<std::unique_ptr<Interpreter>> Interpreter::start() {
  void* library = load_libpython();
  if (!library)
    return fail("cannot run Python scripts: no libpython3 was found")
        .with_hint("install libpython3-dev or its runtime package, or set SONDE_LIBPYTHON to the library's path");
  auto python = std::make_unique<Interpreter>();
#define SONDE_BIND(name)                                                    \
  python->name = reinterpret_cast<decltype(name)>(::dlsym(library, #name)); \
  if (!python->name) return fail("this libpython lacks " #name).with_hint("sonde needs Python 3.9 or later");
  SONDE_PYTHON_FUNCTIONS(SONDE_BIND)
#undef SONDE_BIND
  // Otherwise it takes the standard library of whichever python3 comes first on PATH, which may be another build's.
  if (const auto set_name = reinterpret_cast<void (*)(const wchar_t*)>(::dlsym(library, "Py_SetProgramName")))
    set_name(L"/usr/bin/python3");
  python->Py_InitializeEx(0);
  return python;
}

}  // namespace sonde::script
