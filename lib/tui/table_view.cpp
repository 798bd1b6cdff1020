// The first view: the histogram, with perf's keys.
#include <algorithm>
#include <map>
#include <tuple>

#include "outline.h"
#include "sonde/base/text.h"

namespace sonde::tui {
namespace {

using profile::SortKey;

class TableView : public View {
 public:
  using View::View;

  void rebuild() override {
    // At the top of a live table, the cursor stays there rather than follow its row.
    const bool follow = scroller_.cursor > 0 && current();
    const uint64_t key = follow ? current()->key : 0;
    outline_.rebuild(session_);
    scroller_.cursor = follow ? outline_.find(key).value_or(0) : 0;

    const auto& keys = outline_.histogram().options().keys;
    widths_.clear();
    for (const SortKey sort_key : keys) widths_.push_back(profile::sort_key_heading(sort_key).size());
    for (const Outline::Line& line : outline_.lines())
      for (size_t column = 0; !line.node && column < keys.size(); ++column)
        widths_[column] = std::max(widths_[column], std::min(Screen::width_of(cell(line, column)), kWidestColumn));
    widths_.back() = Screen::kOwnWidth;
  }

  void draw(Screen& screen) override {
    constexpr int kFirstRow = kFirstViewRow + 1;
    draw_heading(screen);
    if (outline_.lines().empty()) {
      const bool has_samples = outline_.histogram().total().period > 0;
      screen.put(kFirstRow + 1, kColumnGap,
                 has_samples ? "Nothing matches. Esc undoes a search or a zoom." : "No samples yet.", Style::kFaint);
    }
    scroller_.draw(outline_.lines().size(), rows_for_view(screen) - 1, [&](size_t index, int row) {
      const Outline::Line& line = outline_.lines()[index];
      Pen pen(screen, kFirstRow + row, scroller_, index);
      if (line.node)
        draw_chain_line(line, pen);
      else
        draw_row(line, pen);
    });
  }

  bool on_key(int key) override {
    if (scroller_.on_key(key, outline_.lines().size())) return true;
    return on_option_key(key) || (current() && on_line_key(key, *current()));
  }

  std::string hints() const override { return "? help  Enter unfold  a annotate  c callers  g flame  q quit"; }

  std::string_view help() const override {
    return "Arrows, PgUp, PgDn, Space, Home, End  move and scroll\n"
           "Enter, +        unfold or fold one level of the call chain\n"
           "e, E, C         unfold this row wholly, unfold all, fold all\n"
           "o               unfold towards callers or towards callees\n"
           "c               callers and callees of this function\n"
           "a               annotate this function\n"
           "g               flame graph\n"
           "/               show the symbols that contain some text\n"
           "t, d, k         zoom to this thread, this object, the kernel\n"
           "Esc             undo the search, then each zoom, then leave\n"
           "m               menu for this line\n"
           "s, x            sort keys, Children column\n"
           "S               order by Self or by Children\n"
           "n, F, L         sample counts, relative percent, least percent\n";
  }

 private:
  static constexpr int kWidestColumn = 48, kColumnGap = 2;

  const Outline::Line* current() const {
    return scroller_.cursor < outline_.lines().size() ? &outline_.lines()[scroller_.cursor] : nullptr;
  }
  const profile::Row& row_of(const Outline::Line& line) const { return outline_.histogram().rows()[line.row]; }
  const replay::Frames& frames() const { return session_.profile().frames(); }
  bool sorts_by(SortKey key) const {
    const auto& keys = session_.options.histogram.keys;
    return std::find(keys.begin(), keys.end(), key) != keys.end();
  }

  std::string cell(const Outline::Line& line, size_t column) const {
    const profile::Row& row = row_of(line);
    std::string text(row.cells[column]);
    if (outline_.histogram().options().keys[column] != SortKey::kSymbol) return text;
    return text.insert(0, frames().function_of(row.frame).mark(frames()[row.frame].kernel));
  }

  void draw_heading(Screen& screen) const {
    const profile::HistogramOptions& options = outline_.histogram().options();
    std::string figures = (options.children ? "  Children" : "  Overhead") + session_.time_heading();
    if (options.children) figures += "      Self" + session_.time_heading();
    if (session_.options.show_samples) figures += "     Samples";
    if (session_.options.show_periods) figures += "          Period";
    int column = screen.put(kFirstViewRow, -scroller_.shift, figures, Style::kHeading);
    for (size_t index = 0; index < options.keys.size(); ++index)
      column = screen.put(kFirstViewRow, column + kColumnGap, profile::sort_key_heading(options.keys[index]),
                          Style::kHeading, widths_[index]);
  }

  void draw_row(const Outline::Line& line, Pen& pen) const {
    const profile::Row& row = row_of(line);
    const double children = outline_.percent(row.children);
    const double self = outline_.percent(row.self);
    pen.put({&line.mark, 1});
    pen.put(fmt::format("{:8.2f}%{}", children, session_.time_beside(row.children)), heat(children));
    if (outline_.histogram().options().children)
      pen.put(fmt::format("{:9.2f}%{}", self, session_.time_beside(row.self)), heat(self));
    if (session_.options.show_samples) pen.put(fmt::format("{:12}", row.samples));
    if (session_.options.show_periods) pen.put(fmt::format("{:16}", row.self));
    for (size_t index = 0; index < widths_.size(); ++index) {
      pen.skip(kColumnGap);
      pen.put(cell(line, index), Style::kPlain, widths_[index]);
    }
  }

  void draw_chain_line(const Outline::Line& line, Pen& pen) const {
    constexpr int kIndent = 2;
    const replay::Function& function = frames().function_of(line.node->frame);
    const double percent = outline_.percent(line.node->total.period);
    pen.skip(kIndent * line.depth + 1);
    pen.put({&line.mark, 1});
    const std::string figures = fmt::format("{:7.2f}%{} ", percent, session_.time_beside(line.node->total.period));
    pen.put(line.has_percent ? figures : "", heat(percent), Screen::width_of(figures));
    pen.put(function.name);
    if (function.inlined()) pen.put(" (inlined)", Style::kFaint);
  }

  bool on_option_key(int key) {
    BrowserOptions& options = session_.options;
    switch (key) {
      case 'E':
      case 'C':
        keeping_row([&] { outline_.set_all(key == 'E'); });
        return true;
      case 'g':
        session_.push(make_flame_view(session_));
        return true;
      case 's':
        open_sort_menu();
        return true;
      case '/':
        open_prompt(session_, "Show symbols that contain", [this](const std::string& text) {
          session_.search = text;
          scroller_.cursor = 0;
          session_.changed();
        });
        return true;
      case 'L':
        open_prompt(session_, "Hide what is under this percentage",
                    [this](const std::string& text) { set_limit(text); });
        return true;
      case 'o': {
        const bool to_callers = outline_.order() == profile::CallOrder::kCallerFirst;
        options.order = to_callers ? profile::CallOrder::kCalleeFirst : profile::CallOrder::kCallerFirst;
        session_.say(to_callers ? "Call chains now lead to callers" : "Call chains now lead to callees");
        break;
      }
      case 'x':
        options.histogram.children = !options.histogram.children;
        break;
      case 'S':
        switch_order();
        break;
      case 'n':
        options.show_samples = !options.show_samples;
        break;
      case 'F':
        options.relative = !options.relative;
        break;
      case 'k':
        zoom_to_object(session_.zoom.object.empty() ? "[kernel.kallsyms]" : "");
        break;
      case kEscape:
        return undo();
      default:
        return false;
    }
    session_.changed();
    return true;
  }

  void switch_order() {
    BrowserOptions& options = session_.options;
    options.by_self = !options.by_self;
    options.histogram.order.clear();
    if (!options.by_self) options.histogram.children = true;
    scroller_.cursor = 0;
    session_.say(options.by_self ? "Rows now go by Self" : "Rows now go by Children");
  }

  // The line is a copy, since folding lists them anew.
  bool on_line_key(int key, Outline::Line line) {
    if ((key == kEnter || key == '+') && line.mark != Outline::kNoMark) {
      outline_.toggle(line);
    } else if (key == kEnter || key == 'm') {
      open_line_menu(line);
    } else if (key == 'e') {
      keeping_row([&] { outline_.toggle_deeply(line); });
    } else if (key == 't') {
      thread_zoomer(line)();
    } else if (key == 'd') {
      object_zoomer(line)();
    } else if (key == 'a') {
      open_function(line, open_annotation);
    } else if (key == 'c') {
      open_function(line, open_relatives);
    } else {
      return key == '+';
    }
    return true;
  }

  replay::FrameId frame_of(const Outline::Line& line) const {
    return line.node ? line.node->frame : row_of(line).frame;
  }

  // Null where the line stands for several.
  const replay::Function* function_of(const Outline::Line& line) const {
    if (!line.node && !sorts_by(SortKey::kSymbol) && !sorts_by(SortKey::kSourceLine)) return nullptr;
    return &frames().function_of(frame_of(line));
  }

  void open_function(const Outline::Line& line, FunctionOpener open) {
    if (const replay::Function* function = function_of(line))
      open(session_, *function);
    else
      session_.say("This line is not a function: sort by symbol with s");
  }

  void keeping_row(const std::function<void()>& refold) {
    const uint32_t row = current() ? current()->row : 0;
    refold();
    const auto& lines = outline_.lines();
    scroller_.cursor =
        std::find_if(lines.begin(), lines.end(), [&](const auto& l) { return l.row == row; }) - lines.begin();
  }

  bool undo() {
    Session::Zoom& zoom = session_.zoom;
    if (!session_.search.empty())
      session_.search.clear();
    else if (!zoom.object.empty())
      zoom.object.clear();
    else if (zoom.in_thread())
      zoom = {};
    else
      return false;
    session_.changed();
    return true;
  }

  void set_limit(const std::string& text) {
    const std::optional<double> limit = parse_double(trim(text));
    if (!limit || *limit < 0 || *limit > 100) {
      session_.say("Give a number from 0 to 100");
      return;
    }
    session_.options.row_limit = *limit;
    session_.options.chain_limit = *limit;
    session_.changed();
  }

  void zoom_to_object(std::string name) {
    session_.zoom.object = std::move(name);
    session_.changed();
  }
  void zoom_to_thread(std::string comm, std::optional<int> tid) {
    session_.zoom.comm = std::move(comm);
    session_.zoom.tid = tid;
    session_.changed();
  }

  // These two hold names and not lines, since a live table may be rebuilt while a menu is open.
  std::function<void()> object_zoomer(const Outline::Line& line) {
    if (!session_.zoom.object.empty()) return [this] { zoom_to_object(""); };
    if (!function_of(line) && !sorts_by(SortKey::kObject))
      return [this] { session_.say("This line is not in one object: sort by dso with s"); };
    const std::string name = frames()[frame_of(line)].object->name();
    return [this, name] { zoom_to_object(name); };
  }

  std::function<void()> thread_zoomer(const Outline::Line& line) {
    if (session_.zoom.in_thread()) return [this] { zoom_to_thread("", std::nullopt); };
    const profile::Profile& profile = session_.profile();
    const profile::Context& own = profile.contexts()[row_of(line).context];
    std::vector<MenuItem> items;
    for (const auto& [period, thread] : threads_of_row(own)) {
      const std::string& comm = profile.text(thread.comm);
      items.push_back({fmt::format("{:6.2f}%  {} {}", outline_.percent(period), comm, thread.tid),
                       [this, comm, tid = thread.tid] { zoom_to_thread(comm, tid); }});
    }
    if (items.size() == 1) return items[0].choose;
    const std::string& comm = profile.text(own.comm);
    items.push_back({"         every thread named " + comm, [this, comm] { zoom_to_thread(comm, std::nullopt); }});
    return [this, items] { open_menu(session_, "Zoom to thread", items); };
  }

  struct NamedThread {
    profile::TextId comm;
    int tid;

    bool operator<(const NamedThread& other) const { return std::tie(comm, tid) < std::tie(other.comm, other.tid); }
  };

  // By their periods, heaviest first: those that the sort keys do not tell from the row's own.
  std::multimap<uint64_t, NamedThread, std::greater<>> threads_of_row(const profile::Context& own) const {
    const std::vector<bool> in_view = session_.contexts_in_view();
    const bool by_thread = sorts_by(SortKey::kPid) || sorts_by(SortKey::kTid);
    const bool by_comm = sorts_by(SortKey::kComm);
    const bool by_process = sorts_by(SortKey::kTgid);
    std::map<NamedThread, uint64_t> periods;
    for (const profile::Bucket& bucket : session_.profile().buckets()) {
      const profile::Context& context = session_.profile().context_of(bucket);
      const bool differs = (by_thread && context.tid != own.tid) || (by_comm && context.comm != own.comm) ||
                           (by_process && context.pid != own.pid);
      if (in_view[bucket.context] && !differs) periods[{context.comm, context.tid}] += bucket.period;
    }
    std::multimap<uint64_t, NamedThread, std::greater<>> heaviest_first;
    for (const auto& [thread, period] : periods) heaviest_first.emplace(period, thread);
    return heaviest_first;
  }

  void open_line_menu(const Outline::Line& line) {
    std::vector<MenuItem> items;
    if (const replay::Function* found = function_of(line)) {
      const HeldFunction function(*found);
      const std::string& name = function.name;
      items.push_back({"a  Annotate " + name, [this, function] { open_annotation(session_, function); }});
      items.push_back({"c  Callers and callees of " + name, [this, function] { open_relatives(session_, function); }});
    }
    const Session::Zoom& zoom = session_.zoom;
    items.push_back({zoom.in_thread() ? "t  Zoom out of the thread" : "t  Zoom into the thread", thread_zoomer(line)});
    items.push_back(
        {zoom.object.empty() ? "d  Zoom into the object" : "d  Zoom out of the object", object_zoomer(line)});
    items.push_back({"g  Flame graph", [this] { session_.push(make_flame_view(session_)); }});
    open_menu(session_, "Menu", std::move(items));
  }

  void sort_by(const std::string& text) {
    auto keys = profile::parse_sort_keys(text);
    const auto is_not_kept = [this](SortKey key) {
      return profile::is_detail(key) && std::ranges::count(session_.profile().options().shaping.details, key) == 0;
    };
    if (!keys) {
      session_.say(keys.error().message + "; " + keys.error().hint);
    } else if (std::count(keys->begin(), keys->end(), SortKey::kTrace) && !session_.profile().options().payloads) {
      session_.say("Tracepoints' fields were not kept: start report with --sort trace");
    } else if (const auto lacking = std::ranges::find_if(*keys, is_not_kept); lacking != keys->end()) {
      session_.say(fmt::format("That was not kept: start again with --sort {}", profile::sort_key_name(*lacking)));
    } else {
      session_.options.histogram.order.clear();
      session_.options.histogram.keys = keys.take();
      session_.changed();
    }
  }

  void open_sort_menu() {
    std::vector<MenuItem> items;
    for (const char* keys : {"comm,dso,sym", "sym", "dso", "dso,sym", "comm", "pid", "cpu", "srcline", "srcfile"})
      items.push_back({keys, [this, keys] { sort_by(keys); }});
    items.push_back({"other keys...", [this] {
                       open_prompt(session_, "Sort keys, as for --sort",
                                   [this](const std::string& text) { sort_by(text); });
                     }});
    open_menu(session_, "Sort by", std::move(items));
  }

  Outline outline_;
  Scroller scroller_;
  std::vector<int> widths_;  // by key; the last is not limited
};

}  // namespace

std::unique_ptr<View> make_table_view(Session& session) { return std::make_unique<TableView>(session); }

}  // namespace sonde::tui
