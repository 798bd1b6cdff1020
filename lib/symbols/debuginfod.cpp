// elfutils' client brings in libcurl and dozens of libraries more, so it is loaded only when asked for.
#include <dlfcn.h>

#include <cerrno>
#include <cstdlib>

#include "file_search.h"
#include "sonde/base/progress.h"
#include "sonde/base/text.h"

namespace sonde::symbols {

Status configure_debuginfod(const std::string& urls) {
  constexpr const char* kSecondsToAnswer = "10";  // the client's own default is 90
  // Only the first store of a process finds anything to change.
  if (!urls.empty() && urls != environment("DEBUGINFOD_URLS") &&
      ::setenv("DEBUGINFOD_URLS", urls.c_str(), /*replace=*/1) != 0)
    return system_error(errno, "cannot set DEBUGINFOD_URLS");
  if (::setenv("DEBUGINFOD_TIMEOUT", kSecondsToAnswer, /*replace=*/0) != 0)
    return system_error(errno, "cannot set DEBUGINFOD_TIMEOUT");
  return {};
}

#ifdef SONDE_STATIC

Result<std::string> fetch_from_debuginfod(Artifact, std::string_view, std::string_view) {
  return fail("the static build has no debuginfod client");
}

#else

namespace {

struct DebuginfodClient;

template <typename Function>
Function* client_function(void* library, const char* name) {
  return reinterpret_cast<Function*>(::dlsym(library, name));
}

// The client calls back with no context of ours but this, which it keeps for us.
int report_download(DebuginfodClient* client, long done, long /*total*/) {
  const auto user_data = client_function<void*(DebuginfodClient*)>(RTLD_DEFAULT, "debuginfod_get_user_data");
  static_cast<Progress*>(user_data(client))->update(done);
  return 0;
}

}  // namespace

Result<std::string> fetch_from_debuginfod(Artifact artifact, std::string_view build_id, std::string_view name) {
  if (environment("DEBUGINFOD_URLS").empty()) return fail("DEBUGINFOD_URLS names no server");
  void* library = ::dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_GLOBAL);  // stays loaded
  if (!library) return fail("the client library, libdebuginfod1, is not installed");
  using Client = DebuginfodClient;
  const std::unique_ptr<Client, void (*)(Client*)> client(client_function<Client*()>(library, "debuginfod_begin")(),
                                                          client_function<void(Client*)>(library, "debuginfod_end"));
  if (!client) return fail("the client could not start");
  Progress progress(fmt::format("Downloading symbols for {}", name), 0);
  client_function<void(Client*, void*)>(library, "debuginfod_set_user_data")(client.get(), &progress);
  client_function<void(Client*, decltype(report_download)*)>(library, "debuginfod_set_progressfn")(client.get(),
                                                                                                   report_download);

  const auto find = client_function<int(Client*, const char*, int, char**)>(
      library, artifact == Artifact::kExecutable ? "debuginfod_find_executable" : "debuginfod_find_debuginfo");
  char* path = nullptr;
  const int result = find(client.get(), to_hex(build_id).c_str(), /*raw_size=*/0, &path);
  if (result < 0) return result == -ENOENT ? fail("no server has it") : system_error(-result, "the download failed");
  const UniqueFd downloaded(result);
  const std::unique_ptr<char, void (*)(void*)> owned_path(path, std::free);
  return std::string(path);
}

#endif

}  // namespace sonde::symbols
