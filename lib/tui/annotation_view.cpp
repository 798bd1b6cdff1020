// A function's source and instructions with their shares.
#include <algorithm>

#include "sonde/base/text.h"
#include "view.h"

namespace sonde::tui {
namespace {

std::string_view jump_arrow(const annotate::Line& line) {
  if (!line.jump) return "  ";
  return *line.jump <= line.address ? "^ " : "v ";
}

class AnnotationView : public View {
 public:
  AnnotationView(Session& session, const replay::Function& function) : View(session), function_(function) {}

  Status load() {
    const std::optional<uint64_t> address = lines().empty() ? std::nullopt : std::optional(current().address);
    const size_t old_size = lines().size();
    annotation_ = SONDE_TRY(annotate::annotate(session_.profile(), session_.event(), session_.filter(), function_,
                                               session_.options.annotation));
    hottest_.clear();
    for (size_t index = 0; index < lines().size(); ++index)
      if (!lines()[index].is_source && lines()[index].weight.period) hottest_.push_back(index);
    std::stable_sort(hottest_.begin(), hottest_.end(),
                     [&](size_t a, size_t b) { return lines()[a].weight.period > lines()[b].weight.period; });
    if (!address) go_to_hot(0);
    if (address && lines().size() != old_size) go_to(*address);
    return {};
  }

  void rebuild() override {
    if (const Status loaded = load(); !loaded) session_.say(loaded.error().message);
  }

  void draw(Screen& screen) override {
    const int heading_rows = draw_heading(screen);
    scroller_.draw(lines().size(), rows_for_view(screen) - heading_rows, [&](size_t index, int row) {
      Pen pen(screen, kFirstViewRow + heading_rows + row, scroller_, index);
      draw_line(lines()[index], pen);
    });
  }

  bool on_key(int key) override {
    if (scroller_.on_key(key, lines().size())) return true;
    switch (key) {
      case 'H':
        go_to_hot(0);
        return true;
      case kTab:
      case kBackTab:
        go_to_hot(hot_ + (key == kTab ? 1 : hottest_.size() - 1));
        return true;
      case kEnter:
        if (current().jump)
          go_to(*current().jump);
        else
          session_.say("This is not a jump within the function");
        return true;
      case '/':
        open_prompt(session_, "Find", [this](const std::string& text) {
          sought_ = text;
          find(text);
        });
        return true;
      case 'n':
        find(sought_);
        return true;
      case 'l':
        open_hot_lines();
        return true;
      case 'N':
        open_text(session_, "Source",
                  annotation_.notes.empty() ? "All of it was found." : join(annotation_.notes, "\n"));
        return true;
      case 's':
        session_.options.annotation.source = !session_.options.annotation.source;
        session_.changed();
        return true;
      case 't':
        session_.options.show_samples = !session_.options.show_samples;
        session_.changed();
        return true;
      default:
        return false;
    }
  }

  std::string hints() const override { return "? help  Tab next hottest  l hot lines  s source  / find  q back"; }
  std::string_view help() const override {
    return "H               the hottest instruction\n"
           "Tab, Shift-Tab  here, the next or previous hottest\n"
           "l               source lines by their share\n"
           "Enter           follow a jump\n"
           "/, n            find text, find it again\n"
           "s, t            show source, show sample counts\n"
           "N               where source was looked for\n";
  }

 private:
  const std::vector<annotate::Line>& lines() const { return annotation_.listing; }
  const annotate::Line& current() const { return lines()[std::min(scroller_.cursor, lines().size() - 1)]; }

  // Returns how many rows it took.
  int draw_heading(Screen& screen) const {
    constexpr int kLeastRoomForName = 16;
    constexpr std::string_view kMoreNotes = " N: more ";
    // A long name gives way to the figures.
    const std::string figures = annotation_.figures();
    const int room = std::max(kLeastRoomForName, screen.columns() - Screen::width_of(figures) - 1);
    const int name_end = screen.put(kFirstViewRow, 1, annotation_.function, Style::kHeading,
                                    std::min(room, Screen::width_of(annotation_.function)));
    screen.put(kFirstViewRow, name_end, figures);
    if (annotation_.notes.empty()) return 1;
    screen.put(kFirstViewRow + 1, 0, ' ' + annotation_.notes[0], Style::kWarning, screen.columns());
    screen.put(kFirstViewRow + 1, screen.columns() - Screen::width_of(kMoreNotes), kMoreNotes, Style::kBar);
    return 2;
  }

  void draw_line(const annotate::Line& line, Pen& pen) const {
    const double percent = annotation_.percent(line);
    const std::string figure =
        session_.options.show_samples ? std::to_string(line.weight.samples) : fmt::format("{:.2f}%", percent);
    pen.put(fmt::format("{:>8}  ", line.weight.period ? figure : ""), line.is_source ? Style::kSource : heat(percent));
    if (line.is_source) {
      pen.put(line.place + "  " + line.text, Style::kSource);
      return;
    }
    pen.put(line.address == current().jump ? "->" : "  ", Style::kHeading);
    pen.put(fmt::format("{:>8}: ", line.place), Style::kFaint);
    pen.put(jump_arrow(line), Style::kHeading);
    pen.put(line.text, heat(percent));
  }

  void go_to_hot(size_t rank) {
    if (hottest_.empty()) return;
    hot_ = rank % hottest_.size();
    scroller_.jump(hottest_[hot_]);
  }

  void go_to(uint64_t address) {
    const auto is_there = [&](const annotate::Line& line) { return !line.is_source && line.address >= address; };
    scroller_.jump(std::find_if(lines().begin(), lines().end() - 1, is_there) - lines().begin());
  }

  void find(const std::string& text) {
    for (size_t step = 1; step <= lines().size(); ++step) {
      const size_t index = (scroller_.cursor + step) % lines().size();
      if (!contains_ignoring_case(lines()[index].place + "  " + lines()[index].text, text)) continue;
      scroller_.jump(index);
      return;
    }
    session_.say("Not found: " + text);
  }

  void open_hot_lines() {
    std::vector<MenuItem> items;
    items.reserve(annotation_.hot_lines.size());
    for (const annotate::Line& line : annotation_.hot_lines)
      items.push_back({fmt::format("{:6.2f}%  {}  {}", annotation_.percent(line), line.place, line.text),
                       [this, address = line.address] { go_to(address); }});
    if (items.empty())
      session_.say("No source line has samples");
    else
      open_menu(session_, "Hottest source lines", std::move(items));
  }

  HeldFunction function_;
  annotate::Annotation annotation_;
  std::vector<size_t> hottest_;
  size_t hot_ = 0;
  std::string sought_;
  Scroller scroller_;
};

}  // namespace

void open_annotation(Session& session, const replay::Function& function) {
  auto view = std::make_unique<AnnotationView>(session, function);
  if (const Status loaded = view->load())
    session.push(std::move(view));
  else
    open_text(session, "Cannot annotate", loaded.error().message + "\nhint: " + loaded.error().hint);
}

}  // namespace sonde::tui
