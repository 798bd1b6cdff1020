// The loop, the title and the hints, and the keys that every view shares.
#include <algorithm>

#include "sonde/base/text.h"
#include "view.h"

namespace sonde::tui {
namespace {

constexpr std::string_view kSharedHelp =
    "Tab, Shift-Tab  next or previous event; 0-9 choose one\n"
    "i, w            information about the recording, warnings\n"
    "q, Ctrl-C       leave this view, leave the browser\n";
constexpr std::string_view kLiveHelp = "f, z            freeze the display, start each update from zero\n";

std::string padded_time(std::string_view time) { return fmt::format(" {:>7}", time); }

std::string notices_text(const std::vector<Notice>& notices) {
  if (notices.empty()) return "None.";
  std::string text;
  for (const Notice& notice : notices) {
    if (!text.empty()) text += '\n';
    text += notice.message + '\n';
    if (!notice.hint.empty()) text += "hint: " + notice.hint + '\n';
  }
  return text;
}

}  // namespace

Session::Session(std::unique_ptr<Screen> screen, const profile::Profile& profile, BrowserOptions options)
    : options(std::move(options)), screen_(std::move(screen)), profile_(&profile) {
  push(make_table_view(*this));
}

void Session::set_profile(const profile::Profile& profile) {
  profile_ = &profile;
  changed();
}

void Session::changed() {
  for (const auto& view : views_) view->stale_ = true;
  needs_drawing_ = true;
}

replay::Filter Session::filter() const {
  replay::Filter filter = options.histogram.filter;
  if (zoom.tid) filter.tids = {*zoom.tid};
  if (!zoom.comm.empty()) filter.comms = {zoom.comm};
  if (!zoom.object.empty()) filter.objects = {zoom.object};
  return filter;
}

std::vector<bool> Session::contexts_in_view() const {
  const replay::Filter threads = filter();
  std::vector<bool> in_view;
  for (const profile::Context& context : profile().contexts())
    in_view.push_back(context.event == event() &&
                      threads.admits_thread(context.pid, context.tid, profile().text(context.comm)));
  return in_view;
}

std::string Session::time_beside(uint64_t period) const {
  return shows_times() ? padded_time(profile().events()[event()].format(period)) : "";
}

std::string Session::time_heading() const { return shows_times() ? padded_time("Time") : ""; }

View& Session::fresh(size_t index) {
  View& view = *views_[index];
  if (view.stale_) {
    view.stale_ = false;
    view.rebuild();
  }
  return view;
}

void Session::draw_title() {
  const auto& totals = profile().totals();
  const profile::Totals total = totals[event()];
  std::string title = fmt::format(" Event '{}'", profile().events()[event()].name);
  const auto sampled = [](const profile::Totals& t) { return t.period > 0; };
  if (const auto count = std::count_if(totals.begin(), totals.end(), sampled); count > 1 && sampled(total))
    title += fmt::format(" ({} of {})", std::count_if(totals.begin(), totals.begin() + event(), sampled) + 1, count);
  const std::string weight = shows_times() ? profile().events()[event()].format(total.period) + " in all threads"
                                           : "count " + format_count(total.period);
  title += options.live ? ": " + status : fmt::format(": {} samples, {}", format_count(total.samples), weight);
  if (zoom.in_thread()) title += " | Thread: " + zoom.comm;
  if (zoom.tid) title += fmt::format("({})", *zoom.tid);
  if (!zoom.object.empty()) title += " | DSO: " + zoom.object;
  if (!search.empty()) title += " | Search: " + search;
  if (options.relative) title += " | relative";
  if (options.zeroing) title += " | zeroing";
  if (options.frozen) title += " | frozen";
  screen_->put(0, 0, title, Style::kBar, screen_->columns());
}

// A message takes the place of the hints, and of the count of notices.
void Session::draw_hints() {
  Screen& screen = *screen_;
  const int row = screen.rows() - 1;
  if (!message_.empty()) {
    screen.put(row, 0, ' ' + message_, Style::kWarning, screen.columns());
    return;
  }
  screen.put(row, 0, ' ' + views_.back()->hints(), Style::kBar, screen.columns());
  if (notices.empty()) return;
  const size_t warnings = std::count_if(notices.begin(), notices.end(), std::mem_fn(&Notice::is_warning));
  const size_t count = warnings ? warnings : notices.size();
  const std::string badge = fmt::format(" w: {} {}{} ", count, warnings ? "warning" : "note", count > 1 ? "s" : "");
  screen.put(row, screen.columns() - Screen::width_of(badge), badge, warnings ? Style::kWarning : Style::kBar);
}

void Session::draw() {
  needs_drawing_ = false;
  screen_->begin_frame();
  size_t lowest = views_.size() - 1;
  while (views_[lowest]->is_popup()) --lowest;
  for (size_t index = lowest; index < views_.size(); ++index) fresh(index).draw(*screen_);
  draw_title();
  draw_hints();
  screen_->end_frame();
}

void Session::next_event(bool forwards) {
  const auto& totals = profile().totals();
  for (size_t step = 1; step < totals.size(); ++step) {
    const size_t next = (event() + (forwards ? step : totals.size() - step)) % totals.size();
    if (!totals[next].period) continue;
    options.histogram.event = next;
    changed();
    return;
  }
  say("No other event has samples");
}

void Session::on_shared_key(int key, View& view) {
  if (key == 'q' || key == kEscape || (key == kLeft && views_.size() > 1)) {
    view.closed_ = true;
  } else if (key == '?' || key == 'h' || key == kHelp) {
    open_text(*this, "Keys", fmt::format("{}{}{}", view.help(), options.live ? kLiveHelp : "", kSharedHelp));
  } else if (key == kTab || key == kBackTab) {
    next_event(key == kTab);
  } else if (key >= '0' && key <= '9' && static_cast<size_t>(key - '0') < profile().totals().size()) {
    options.histogram.event = key - '0';
    changed();
  } else if (key == 'i') {
    open_text(*this, "Recording", options.information);
  } else if (key == 'w') {
    open_text(*this, "Warnings and notes", notices_text(notices));
  } else if (options.live && key == 'f') {
    options.frozen = !options.frozen;
  } else if (options.live && key == 'z') {
    options.zeroing = !options.zeroing;
  } else if (key != kLeft) {
    say("That key does nothing here: ? lists the keys");
  }
}

bool Session::on_key(int key) {
  if (key == kInterrupt) return false;
  message_.clear();
  View& view = fresh(views_.size() - 1);
  if (!view.on_key(key) && !view.is_popup()) on_shared_key(key, view);
  std::erase_if(views_, [](const auto& each) { return each->closed_; });
  return !views_.empty();
}

bool Session::step(int wait_millis) {
  if (needs_drawing_) draw();
  for (int key = screen_->read_key(wait_millis); key != kNoKey; key = screen_->read_key(0)) {
    if (key != kRedraw && !on_key(key)) return false;
    draw();
  }
  return true;
}

}  // namespace sonde::tui
