#include "http_client.h"

#ifdef SONDE_STATIC

namespace sonde::agent {

Result<std::unique_ptr<HttpClient>> HttpClient::create(std::function<bool()> /*gives_up*/) {
  return fail("the static build has no HTTP client").with_hint("install the package, or copy the folder elsewhere");
}

}  // namespace sonde::agent

#else

#include <curl/curl.h>

#include <algorithm>

#include "sonde/base/shared_library.h"

namespace sonde::agent {
namespace {

class CurlClient final : public HttpClient {
 public:
  explicit CurlClient(std::function<bool()> gives_up) : gives_up_(std::move(gives_up)) {}
  CurlClient(const CurlClient&) = delete;
  ~CurlClient() override {
    if (handle_) cleanup_(handle_);
  }

  Status open() {
    constexpr long kSecondsToConnect = 10, kSecondsInAll = 30;
    const SharedLibrary library = SONDE_TRY(SharedLibrary::load("libcurl.so.4", "libcurl4"));
    decltype(&curl_easy_init) init = nullptr;
    SONDE_TRY(library.find("curl_easy_init", init));
    SONDE_TRY(library.find("curl_easy_cleanup", cleanup_));
    SONDE_TRY(library.find("curl_easy_setopt", set_option_));
    SONDE_TRY(library.find("curl_easy_perform", perform_));
    SONDE_TRY(library.find("curl_easy_getinfo", get_info_));
    SONDE_TRY(library.find("curl_easy_strerror", error_text_));
    handle_ = init();
    if (!handle_) return fail("libcurl cannot start");
    SONDE_TRY(set(CURLOPT_NOSIGNAL, 1L));
    SONDE_TRY(set(CURLOPT_CONNECTTIMEOUT, kSecondsToConnect));
    SONDE_TRY(set(CURLOPT_TIMEOUT, kSecondsInAll));
    SONDE_TRY(set(CURLOPT_ERRORBUFFER, error_));
    SONDE_TRY(set(CURLOPT_WRITEFUNCTION, &on_text));
    SONDE_TRY(set(CURLOPT_WRITEDATA, this));
    SONDE_TRY(set(CURLOPT_XFERINFOFUNCTION, &on_progress));
    SONDE_TRY(set(CURLOPT_XFERINFODATA, this));
    return set(CURLOPT_NOPROGRESS, 0L);
  }

  Result<HttpReply> post(const HttpPost& request) override {
    // libcurl only reads the list, and only during the call.
    std::vector<curl_slist> headers(request.headers.size());
    for (size_t index = 0; index < headers.size(); ++index)
      headers[index] = {const_cast<char*>(request.headers[index].c_str()),
                        index + 1 < headers.size() ? &headers[index + 1] : nullptr};
    SONDE_TRY(set(CURLOPT_HTTPHEADER, headers.data()));
    SONDE_TRY(set(CURLOPT_URL, request.url.c_str()));
    SONDE_TRY(set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size())));
    SONDE_TRY(set(CURLOPT_POSTFIELDS, request.body.data()));
    if (!request.user.empty()) {
      SONDE_TRY(set(CURLOPT_USERNAME, request.user.c_str()));
      SONDE_TRY(set(CURLOPT_PASSWORD, request.password.c_str()));
    }
    if (!request.ca_file.empty()) {
      SONDE_TRY(set(CURLOPT_CAINFO, request.ca_file.c_str()));
      SONDE_TRY(set(CURLOPT_CAPATH, static_cast<const char*>(nullptr)));
    }
    reply_ = {};
    SONDE_TRY(check(perform_(handle_)));
    SONDE_TRY(check(get_info_(handle_, CURLINFO_RESPONSE_CODE, &reply_.status)));
    // One from before 7.66 does not know the header.
    if (curl_off_t seconds = 0; get_info_(handle_, CURLINFO_RETRY_AFTER, &seconds) == CURLE_OK)
      reply_.retry_after_seconds = std::max<curl_off_t>(seconds, 0);
    return std::move(reply_);
  }

 private:
  static size_t on_text(char* text, size_t /*one*/, size_t size, void* self) {
    constexpr size_t kMostKept = 1024;
    std::string& kept = static_cast<CurlClient*>(self)->reply_.text;
    kept.append(text, std::min(size, kMostKept - kept.size()));
    return size;
  }

  static int on_progress(void* self, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
    return static_cast<CurlClient*>(self)->gives_up_() ? 1 : 0;
  }

  Status check(CURLcode code) const {
    if (code == CURLE_OK) return {};
    Error error = fail("{}", error_[0] ? error_ : error_text_(code));
    if (code == CURLE_PEER_FAILED_VERIFICATION) error.hint = "for an authority of your own, give --push-ca-file";
    return error;
  }

  template <typename Value>
  Status set(CURLoption option, Value value) {
    return check(set_option_(handle_, option, value));
  }

  const std::function<bool()> gives_up_;
  decltype(&curl_easy_cleanup) cleanup_ = nullptr;
  decltype(&curl_easy_setopt) set_option_ = nullptr;
  decltype(&curl_easy_perform) perform_ = nullptr;
  decltype(&curl_easy_getinfo) get_info_ = nullptr;
  decltype(&curl_easy_strerror) error_text_ = nullptr;
  CURL* handle_ = nullptr;
  char error_[CURL_ERROR_SIZE] = {};
  HttpReply reply_;
};

}  // namespace

Result<std::unique_ptr<HttpClient>> HttpClient::create(std::function<bool()> gives_up) {
  auto client = std::make_unique<CurlClient>(std::move(gives_up));
  SONDE_TRY(client->open());
  return client;
}

}  // namespace sonde::agent

#endif
