// elfutils' client brings in libcurl and dozens of libraries more, so it is loaded only when asked for.
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <mutex>
#include <optional>
#include <set>

#include "file_search.h"
#include "sonde/base/progress.h"
#include "sonde/base/shared_library.h"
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
  // By default the client tries a silent server three times.
  if (::setenv("DEBUGINFOD_RETRY_LIMIT", "0", /*replace=*/0) != 0)
    return system_error(errno, "cannot set DEBUGINFOD_RETRY_LIMIT");
  return {};
}

#ifdef SONDE_STATIC

Result<std::string> fetch_from_debuginfod(Artifact, std::string_view, std::string_view) {
  return fail("the static build has no debuginfod client");
}

#else

namespace {

struct DebuginfodClient;

struct DebuginfodApi {
  using Client = DebuginfodClient;
  using Find = int(Client*, const char* build_id, int raw_size, char** path);

  Client* (*begin)();
  void (*end)(Client*);
  void (*set_user_data)(Client*, void*);
  void* (*get_user_data)(Client*);
  void (*set_watcher)(Client*, int (*)(Client*, long done, long total));
  Find *find_executable, *find_debug_info;
};

Result<DebuginfodApi> load_debuginfod() {
  const SharedLibrary library = SONDE_TRY(SharedLibrary::load("libdebuginfod.so.1", "libdebuginfod1"));
  DebuginfodApi api{};
  SONDE_TRY(library.find("debuginfod_begin", api.begin));
  SONDE_TRY(library.find("debuginfod_end", api.end));
  SONDE_TRY(library.find("debuginfod_set_user_data", api.set_user_data));
  SONDE_TRY(library.find("debuginfod_get_user_data", api.get_user_data));
  SONDE_TRY(library.find("debuginfod_set_progressfn", api.set_watcher));
  SONDE_TRY(library.find("debuginfod_find_executable", api.find_executable));
  SONDE_TRY(library.find("debuginfod_find_debuginfo", api.find_debug_info));
  return api;
}

// Loaded once, where the client's callback too can find it.
const Result<DebuginfodApi>& debuginfod_api() {
  static const Result<DebuginfodApi> api = load_debuginfod();
  return api;
}

// The client's own limit does not cover connecting, which can take minutes. So we keep the time too.
struct Download {
  Progress progress;
  uint64_t patience_nanos;  // 0 for no limit
  uint64_t heard_at = monotonic_nanos();
  long bytes = 0;
  bool timed_out = false;
};

// The client calls this at least once a second, with a `total` of 0 until data comes. Anything but 0 makes it stop.
int watch_download(DebuginfodClient* client, long done, long total) {
  Download& download = *static_cast<Download*>(debuginfod_api()->get_user_data(client));
  const uint64_t now = monotonic_nanos();
  if (total != 0 && done != download.bytes) {
    download.bytes = done;
    download.heard_at = now;
  }
  download.progress.update(download.bytes);
  download.timed_out = download.patience_nanos != 0 && now - download.heard_at >= download.patience_nanos;
  return download.timed_out;
}

Error no_answer() {
  return {"the download failed: a server did not answer in time, and is not asked again", "", ETIME};
}

// Asks whatever DEBUGINFOD_URLS names.
Result<std::string> ask_client(Artifact artifact, std::string_view build_id, std::string_view name) {
  const DebuginfodApi& api = *debuginfod_api();
  const std::unique_ptr<DebuginfodClient, decltype(api.end)> client(api.begin(), api.end);
  if (!client) return fail("the client could not start");
  // To the client, too, what is no positive number means no limit.
  const uint64_t seconds = parse_integer<uint32_t>(environment("DEBUGINFOD_TIMEOUT")).value_or(0);
  Download download{Progress(fmt::format("Downloading symbols for {}", name), 0), seconds * kNanosPerSecond};
  api.set_user_data(client.get(), &download);
  api.set_watcher(client.get(), watch_download);

  const auto find = artifact == Artifact::kExecutable ? api.find_executable : api.find_debug_info;
  char* path = nullptr;
  const int result = find(client.get(), to_hex(build_id).c_str(), /*raw_size=*/0, &path);
  if (result < 0 && (download.timed_out || result == -ETIME)) return no_answer();
  if (result == -ENOENT) return Error{"no server has it", "", ENOENT};
  if (result < 0) return system_error(-result, "the download failed");
  const UniqueFd downloaded(result);
  const std::unique_ptr<char, void (*)(void*)> owned_path(path, std::free);
  return std::string(path);
}

// Where debuginfod-client-config(7) says that a download is kept. An empty file there marks a recent miss.
std::string path_in_client_cache(Artifact artifact, std::string_view build_id) {
  const std::string home = environment("HOME"), caches = environment("XDG_CACHE_HOME");
  std::string folder = environment("DEBUGINFOD_CACHE_PATH");
  if (folder.empty()) {
    folder = home + "/.debuginfod_client_cache";
    if (!path_exists(folder)) folder = (caches.empty() ? home + "/.cache" : caches) + "/debuginfod_client";
  }
  return fmt::format("{}/{}/{}", folder, to_hex(build_id),
                     artifact == Artifact::kExecutable ? "executable" : "debuginfo");
}

// 0 where there is none.
int64_t time_of_miss_mark(const std::string& path) {
  const Result<FileStatus> status = regular_file_status(path);
  return status && status->size == 0 ? status->changed_at : 0;
}

// Given several servers, the client does not say which one kept it waiting. So it is given one at a time.
class DebuginfodServers {
 public:
  Result<std::string> fetch(Artifact artifact, std::string_view build_id, std::string_view name) {
    const std::lock_guard lock(mutex_);
    const std::string urls = environment("DEBUGINFOD_URLS");
    Result<std::string> fetched = ask_each(urls, artifact, build_id, name);
    SONDE_TRY(name_servers(urls));
    return fetched;
  }

 private:
  // The variable is there already, so this moves nothing that other threads are reading.
  static Status name_servers(const std::string& urls) {
    if (::setenv("DEBUGINFOD_URLS", urls.c_str(), /*replace=*/1) == 0) return {};
    return system_error(errno, "cannot set DEBUGINFOD_URLS");
  }

  Result<std::string> ask_each(std::string_view urls, Artifact artifact, std::string_view build_id,
                               std::string_view name) {
    const std::vector<std::string_view> servers = split(urls, ' ');
    if (servers.empty()) return fail("DEBUGINFOD_URLS names no server");
    std::string kept = path_in_client_cache(artifact, build_id);
    const int64_t earlier_miss = time_of_miss_mark(kept);
    std::optional<Error> failure;
    for (const std::string_view server : servers) {
      SONDE_TRY(name_servers(std::string(server)));
      Result<std::string> fetched = silent_.contains(server) ? no_answer() : ask_client(artifact, build_id, name);
      if (fetched) return fetched;
      const int code = fetched.error().code;
      if (code == ETIME) silent_.emplace(server);
      if (!failure || failure->code == ENOENT) failure = fetched.take_error();
      // The client marks a miss whoever has been asked, and also when we stop it. It would then ask nobody else.
      const bool all_lack_it = failure->code == ENOENT && server == servers.back();
      const int64_t miss = time_of_miss_mark(kept);
      if (!all_lack_it && miss != 0 && miss != earlier_miss && ::unlink(kept.c_str()) != 0 && errno != ENOENT)
        return system_error(errno, "cannot remove {}", kept);
    }
    if (const Result<FileStatus> earlier = regular_file_status(kept); earlier && earlier->size > 0) return kept;
    return failure.value_or(Error{});
  }

  std::mutex mutex_;
  std::set<std::string, std::less<> > silent_;
};

}  // namespace

Result<std::string> fetch_from_debuginfod(Artifact artifact, std::string_view build_id, std::string_view name) {
  // Only the message reaches the user, beside the object's name.
  if (const auto& api = debuginfod_api(); !api) return fail("{}; {}", api.error().message, api.error().hint);
  // One for the process, as is the environment through which alone the client can be told its servers.
  static DebuginfodServers servers;
  return servers.fetch(artifact, build_id, name);
}

#endif

}  // namespace sonde::symbols
