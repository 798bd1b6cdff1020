#include "interpreter.h"

#include "sonde/base/file.h"
#include "sonde/base/shared_library.h"

namespace sonde::script {
namespace {

Result<SharedLibrary> load_libpython() {
  constexpr int kNewestMinor = 20;
  constexpr int kOldestMinor = 9;
  // Extension modules expect Python's symbols to be global.
  const auto load = [](const std::string& file) {
    return SharedLibrary::load(file, "libpython3-dev", SharedLibrary::Scope::kShared);
  };
  if (const std::string chosen = environment("SONDE_LIBPYTHON"); !chosen.empty()) return load(chosen);
  Result<SharedLibrary> usual = load(fmt::format("libpython3.{}.so.1.0", PY_MINOR_VERSION));
  for (int minor = kNewestMinor; !usual && minor >= kOldestMinor; --minor)
    if (Result<SharedLibrary> other = load(fmt::format("libpython3.{}.so.1.0", minor))) return other;
  return usual;
}

}  // namespace

Result<std::unique_ptr<Interpreter>> Interpreter::start() {
  Result<SharedLibrary> library = load_libpython();
  if (!library)
    return library.take_error()
        .within("cannot run Python scripts")
        .with_hint("install libpython3-dev or its runtime package, or set SONDE_LIBPYTHON to the library's path");
  auto python = std::make_unique<Interpreter>();
#define SONDE_BIND(name)                                         \
  if (Status found = library->find(#name, python->name); !found) \
    return found.take_error().with_hint("sonde needs Python 3.9 or later");
  SONDE_PYTHON_FUNCTIONS(SONDE_BIND)
#undef SONDE_BIND
  // Otherwise it takes the standard library of whichever python3 comes first on PATH, which may be another build's.
  if (void (*set_name)(const wchar_t*) = nullptr; library->find("Py_SetProgramName", set_name))
    set_name(L"/usr/bin/python3");
  python->Py_InitializeEx(0);
  return python;
}

}  // namespace sonde::script
