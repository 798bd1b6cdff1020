#include "pusher.h"

#include <algorithm>
#include <cerrno>

#include "sonde/agent/pyroscope.h"
#include "sonde/base/escape.h"
#include "sonde/base/progress.h"
#include "sonde/base/thread.h"

namespace sonde::agent {
namespace {

// Kinds of trouble, beside the statuses of HTTP.
constexpr long kTroubleWithDrops = -1, kTroubleWithMark = -2;

constexpr long kStatusesInClass = 100, kSuccessClass = 2, kClientErrorClass = 4;

// Whether the fault lies in this one profile. With any other the next would fare no better, so all wait until the
// store, the address or the credentials are mended.
bool refuses_for_good(long status) {
  constexpr long kUnauthorized = 401, kForbidden = 403, kNotFound = 404, kMethodNotAllowed = 405, kProxyLogin = 407,
                 kTimeout = 408, kTooMany = 429;
  constexpr long kMendable[] = {kUnauthorized, kForbidden, kNotFound, kMethodNotAllowed,
                                kProxyLogin,   kTimeout,   kTooMany};
  return status / kStatusesInClass == kClientErrorClass && std::ranges::count(kMendable, status) == 0;
}

}  // namespace

Pusher::Pusher(Setup setup, Folder& folder, Metrics& metrics, const Console& console)
    : setup_(std::move(setup)), folder_(folder), metrics_(metrics), console_(console) {
  move_mark(folder.first_mark());  // so that it has its room on the disk from now on
}

Result<std::unique_ptr<Pusher>> Pusher::start(Setup setup, Folder& folder, Metrics& metrics, const Console& console) {
  std::unique_ptr<Pusher> pusher(new Pusher(std::move(setup), folder, metrics, console));
  Pusher* const self = pusher.get();
  pusher->client_ = SONDE_TRY(HttpClient::create([self] { return self->is_out_of_time(); }));
  pusher->thread_ = start_thread([self] { self->run(); });
  if (!pusher->thread_.joinable()) return fail("cannot start a thread").with_hint("raise the limit on tasks");
  return pusher;
}

Pusher::~Pusher() {
  constexpr uint64_t kTimeToFinish = 3 * kNanosPerSecond;
  if (!thread_.joinable()) return;
  stop_at_ = monotonic_nanos() + kTimeToFinish;
  wake();
  thread_.join();
  if (const size_t left = folder_.count_from(mark_.number))
    console_.note(fmt::format("{} interval(s) have not been pushed, and will be at the next start", left));
}

bool Pusher::is_out_of_time() const { return monotonic_nanos() >= stop_at_; }

void Pusher::wake() {
  metrics_.push_backlog = folder_.count_from(next_number_);
  const std::lock_guard lock(mutex_);
  has_news_ = true;
  changed_.notify_one();
}

// Each kind is told once, and again only after it has stayed away for long.
bool Pusher::is_due(long kind) {
  constexpr uint64_t kQuietTime = 3600 * kNanosPerSecond;
  const uint64_t now = monotonic_nanos();
  const auto [entry, added] = last_seen_.try_emplace(kind, now);
  return now - std::exchange(entry->second, now) >= kQuietTime || added;
}

void Pusher::move_mark(PushMark mark) {
  mark_ = mark;
  next_number_ = mark.number;
  metrics_.push_backlog = folder_.count_from(mark.number);
  if (const Status saved = folder_.save_mark(mark); !saved && is_due(kTroubleWithMark))
    console_.warn(saved.error().message, "until it can be written, a restart would push some profiles again");
}

void Pusher::drop(uint64_t count, std::string_view why) {
  metrics_.push_intervals_dropped += count;
  if (is_due(kTroubleWithDrops))
    console_.warn(fmt::format("{} interval(s) will never be pushed: {}", count, why), "any more are only counted");
  move_mark({mark_.number + count});
}

Status Pusher::judge(const HttpReply& reply) {
  constexpr uint64_t kMostSecondsAsked = 300;
  last_status_ = reply.status;
  asked_pause_ = std::min(reply.retry_after_seconds, kMostSecondsAsked) * kNanosPerSecond;
  if (reply.status / kStatusesInClass == kSuccessClass) {
    ++metrics_.pushes_accepted;
    return {};
  }
  Error answer = fail("it answered {}: {}", reply.status, printable(trim(reply.text)));
  if (!refuses_for_good(reply.status)) return answer;
  ++metrics_.pushes_refused;
  if (is_due(reply.status))
    console_.warn(fmt::format("{} refused a profile: {}", setup_.options.url, answer.message),
                  "it stays in the folder and is not sent again; any more with this status are only counted");
  return {};
}

// Succeeds where the store has had its last word on the profile.
Status Pusher::send(const std::string& query, std::string_view profile) {
  const PushOptions& options = setup_.options;
  last_status_ = 0;
  asked_pause_ = 0;
  const std::string secret = SONDE_TRY(options.read_secret());
  HttpPost post{.url = options.url + '?' + query,
                .headers = {"Content-Type: application/octet-stream", "User-Agent: sonde/" + setup_.version, "Expect:"},
                .user = options.user,
                .password = secret,
                .ca_file = options.ca_file,
                .body = SONDE_TRY(exporters::pprof::gzipped(profile))};
  if (!options.token_file.empty()) post.headers.push_back("Authorization: Bearer " + secret);
  if (!options.tenant.empty()) post.headers.push_back("X-Scope-OrgID: " + options.tenant);
  SONDE_TRY(judge(SONDE_TRY(client_->post(post))));
  if (pause_ != 0) console_.note(fmt::format("{} answers again", options.url));
  pause_ = 0;
  return {};
}

Status Pusher::send_file(const IntervalName& name) {
  Result<std::string> bytes = exporters::pprof::read_unpacked(folder_.path_of(name));
  const int code = bytes ? 0 : bytes.error().code;
  if (code == EMFILE || code == ENFILE || code == ENOMEM) return bytes.take_error();  // no fault of the file's
  const Result<exporters::pprof::Message> message = bytes ? exporters::pprof::decode(*bytes) : bytes.take_error();
  if (!message) {
    drop(1, fmt::format("{}: {}", name.text(), message.error().message));
    return {};
  }
  const ServiceProfiles services(*message);
  for (size_t part = mark_.part; part < services.size(); ++part) {
    if (is_out_of_time()) return {};
    SONDE_TRY(send(services.query(part), services.profile(part)));
    if (part + 1 < services.size()) move_mark({name.number, part + 1});
  }
  move_mark({name.number + 1});
  return {};
}

Status Pusher::send_all() {
  while (!is_out_of_time()) {
    const std::optional<IntervalName> next = folder_.first_from(mark_.number);
    if (!next) break;
    if (next->number > mark_.number)
      drop(next->number - mark_.number, "they were gone from the folder before their turn");
    SONDE_TRY(send_file(*next));
  }
  return {};
}

// It doubles, and is spread so that a fleet does not come back all at once.
uint64_t Pusher::next_pause() {
  constexpr uint64_t kLongestPause = 60 * kNanosPerSecond, kMostIntervals = 6;
  const uint64_t first = std::min(setup_.interval_nanos, kNanosPerSecond);
  pause_ = std::clamp(2 * pause_, first, std::min(kLongestPause, kMostIntervals * setup_.interval_nanos));
  return std::max(asked_pause_, std::uniform_int_distribution(pause_ / 2, pause_)(random_));
}

void Pusher::run() {
  std::unique_lock lock(mutex_);
  for (bool is_last = false; !is_last;) {
    changed_.wait(lock, [this] { return has_news_; });
    has_news_ = false;
    is_last = stop_at_ != kNotStopping;
    lock.unlock();
    const Status sent = send_all();
    if (!sent) ++metrics_.pushes_failed;
    if (!sent && !is_out_of_time() && is_due(last_status_))
      console_.warn(
          fmt::format("cannot push to {}: {}", setup_.options.url, sent.error().message),
          sent.error().hint.empty() ? "the files wait in the folder, and are tried again" : sent.error().hint);
    lock.lock();
    if (sent) continue;
    // A store that is failing gets no last attempt.
    is_last =
        changed_.wait_for(lock, std::chrono::nanoseconds(next_pause()), [this] { return stop_at_ != kNotStopping; });
    has_news_ = true;
  }
}

}  // namespace sonde::agent
