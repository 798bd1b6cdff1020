// A flame graph in characters, walked with the arrow keys.
#include <algorithm>
#include <cmath>
#include <iterator>

#include "sonde/flamegraph/flame_tree.h"
#include "view.h"

namespace sonde::tui {
namespace {

using flamegraph::CodeKind;
using flamegraph::FlameTree;

class FlameView : public View {
 public:
  using View::View;

  void rebuild() override {
    const Path selected = path_to(selected_);
    const Path zoomed = path_to(zoomed_);
    const profile::Profile& profile = session_.profile();
    const std::vector<bool> in_view = session_.contexts_in_view();
    const replay::Filter filter = session_.filter();
    tree_.emplace(profile, flamegraph::Matching::kCode, [&](const profile::Bucket& bucket) {
      return in_view[bucket.context] && filter.admits_function(profile.frames().function_of(bucket.leaf));
    });
    totals_ = tree_->totals(profile, session_.event());
    whole_ = session_.whole(totals_[FlameTree::kRoot].period);
    selected_ = follow(selected);
    zoomed_ = follow(zoomed);
    search();
  }

  // From the bottom up: a line about the selected frame, the root, and its callees.
  void draw(Screen& screen) override {
    lay_out(screen.columns());
    while (!box_of(selected_)) selected_ = node(selected_).parent;
    const int graph_rows = rows_for_view(screen) - 1;
    const int root_row = kFirstViewRow + graph_rows - 1;
    // A third of the screen is kept for the selected frame's callees.
    const size_t height = std::max(graph_rows, 1);
    scroller_.cursor = node(selected_).depth;
    scroller_.top = std::max(scroller_.top + height, scroller_.cursor + 1 + height / 3) - height;
    scroller_.draw(rows_.size(), graph_rows, [&](size_t depth, int row) { draw_level(screen, depth, root_row - row); });
    draw_selection(screen, root_row + 1);
  }

  bool on_key(int key) override {
    const Box* box = box_of(selected_);
    if (!box) return false;
    const std::vector<Box>& row = rows_[node(selected_).depth];
    if (key == kLeft) {
      if (box != &row.front()) selected_ = std::prev(box)->node;
    } else if (key == kRight) {
      if (box != &row.back()) selected_ = std::next(box)->node;
    } else if (key == kUp) {
      select_heaviest_callee();
    } else if (key == kDown) {
      selected_ = node(selected_).parent;
      zoomed_ = std::min(zoomed_, selected_);
    } else if (key == kEnter) {
      zoomed_ = selected_;
    } else if (key == kHome) {
      zoomed_ = FlameTree::kRoot;
      selected_ = FlameTree::kRoot;
    } else if (key == kEscape && zoomed_ != FlameTree::kRoot) {
      zoomed_ = FlameTree::kRoot;
    } else if (key == '/') {
      open_prompt(session_, "Highlight symbols that contain", [this](const std::string& text) {
        session_.search = text;
        session_.changed();
      });
    } else if (key == 'a' || key == 'c') {
      open_function(key == 'a' ? open_annotation : open_relatives);
    } else if (key == 'g') {
      closed_ = true;
    } else {
      return false;
    }
    return true;
  }

  std::string hints() const override { return "? help  Arrows move  Enter zoom  / search  a annotate  Esc back"; }
  std::string_view help() const override {
    return "Up, Down        to the heaviest callee, to the caller\n"
           "Left, Right     along this level\n"
           "Enter, Esc      zoom to this frame, zoom out\n"
           "/               highlight symbols, and show their share\n"
           "a, c            annotate, callers and callees\n"
           "Orange is user code, blue kernel, violet inlined, green JIT.\n"
           "Purple is waiting. Dots are frames too narrow to draw.\n";
  }

 private:
  using Path = std::vector<flamegraph::Label>;
  struct Box {
    uint32_t node;
    int left, right;
  };

  const FlameTree::Node& node(uint32_t id) const { return (*tree_)[id]; }
  double percent(uint64_t period) const { return percent_of(period, whole_); }

  // A sample counts once, at its outermost match.
  void search() {
    matches_.clear();
    for (const flamegraph::Label& label : tree_->labels())
      matches_.push_back(!session_.search.empty() && contains_ignoring_case(label.name, session_.search));
    matches_[node(FlameTree::kRoot).label] = false;
    matched_ = 0;
    for (uint32_t id = FlameTree::kRoot; id < tree_->size();) {
      const bool matches = matches_[node(id).label];
      if (matches) matched_ += totals_[id].period;
      id = matches ? node(id).end : id + 1;
    }
  }

  void draw_level(Screen& screen, size_t depth, int row) const {
    constexpr int kNarrowestWithName = 3;  // and with a gap after it
    for (const Box& box : slivers_[depth])
      screen.put(row, box.left, std::string(box.right - box.left, '.'), Style::kFaint);
    for (const Box& box : rows_[depth]) {
      const int width = box.right - box.left;
      const std::string& name = tree_->label_of(box.node).name;
      if (width >= kNarrowestWithName)
        screen.put(row, box.left, flamegraph::without_scopes(name, width - 1), style_of(box.node), width - 1);
      else
        screen.put(row, box.left, "", style_of(box.node), width);
    }
  }

  void draw_selection(Screen& screen, int row) const {
    const flamegraph::Label& label = tree_->label_of(selected_);
    std::string line = session_.search.empty() ? "" : fmt::format(" Matched {:.2f}% |", percent(matched_));
    const uint64_t period = totals_[selected_].period;
    line += fmt::format(" {:.2f}%{}  {}", percent(period), session_.time_beside(period), label.name);
    const int column = screen.put(row, 0, line, Style::kHeading);
    if (flamegraph::is_waiting(label))
      screen.put(row, column, fmt::format("  ({})", flamegraph::kWaitingName), Style::kFaint);
    else if (!label.module.empty())
      screen.put(row, column, fmt::format("  {} ({})", label.module, flamegraph::kind_name(label.kind)), Style::kFaint);
  }

  Path path_to(uint32_t id) const {
    Path path;
    for (; id != FlameTree::kRoot; id = node(id).parent) path.push_back(tree_->label_of(id));
    std::reverse(path.begin(), path.end());
    return path;
  }

  // As far along the path as the tree goes.
  uint32_t follow(const Path& path) const {
    uint32_t id = FlameTree::kRoot;
    for (const flamegraph::Label& label : path) {
      uint32_t child = id + 1;
      while (child < node(id).end && tree_->label_of(child) != label) child = node(child).end;
      if (child >= node(id).end) break;
      id = child;
    }
    return id;
  }

  // The zoomed frame and its callers fill the width, and its callees share it.
  void lay_out(int columns) {
    constexpr double kNarrowestBox = 0.5;  // columns
    rows_.assign(node(zoomed_).depth + 1, {});
    for (uint32_t id = zoomed_; rows_[0].empty(); id = node(id).parent) rows_[node(id).depth] = {{id, 0, columns}};
    slivers_.assign(rows_.size(), {});
    const double scale = static_cast<double>(columns) / std::max<uint64_t>(totals_[zoomed_].period, 1);
    std::vector<uint64_t> starts(rows_.size() + 1);  // by depth: the weight to the left of the next node
    for (uint32_t id = zoomed_ + 1; id < node(zoomed_).end;) {
      const uint32_t depth = node(id).depth;
      const uint64_t start = starts[depth];
      starts[depth] += totals_[id].period;
      const Box box{id, static_cast<int>(std::lround(start * scale)),
                    static_cast<int>(std::lround(starts[depth] * scale))};
      starts.resize(depth + 1);
      starts.push_back(start);
      // Rounding would give some frames that are far too light a whole column.
      const bool narrow = box.left == box.right || totals_[id].period * scale < kNarrowestBox;
      rows_.resize(std::max<size_t>(rows_.size(), depth + 1));
      slivers_.resize(rows_.size());
      if (!narrow)
        rows_[depth].push_back(box);
      else if (box.left < box.right)
        slivers_[depth].push_back(box);
      id = narrow ? node(id).end : id + 1;
    }
  }

  const Box* box_of(uint32_t id) const {
    if (node(id).depth >= rows_.size()) return nullptr;
    for (const Box& box : rows_[node(id).depth])
      if (box.node == id) return &box;
    return nullptr;
  }

  void select_heaviest_callee() {
    uint32_t best = 0;
    for (uint32_t child = selected_ + 1; child < node(selected_).end; child = node(child).end)
      if (box_of(child) && (!best || totals_[child].period > totals_[best].period)) best = child;
    if (best)
      selected_ = best;
    else if (node(selected_).end > selected_ + 1)
      session_.say("Its callees are too narrow to show: Enter zooms in");
  }

  Style style_of(uint32_t id) const {
    if (id == selected_) return Style::kSelected;
    if (matches_[node(id).label]) return Style::kMatch;
    const flamegraph::Label& label = tree_->label_of(id);
    if (flamegraph::is_waiting(label)) return Style::kWaiting;
    const size_t shade = std::hash<std::string>()(label.name);
    constexpr Style kUserShades[] = {Style::kUser1, Style::kUser2, Style::kUser3};
    constexpr Style kKernelShades[] = {Style::kKernel2, Style::kKernel1};
    switch (label.kind) {
      case CodeKind::kUser:
      case CodeKind::kInterpreter:
        return kUserShades[shade % std::size(kUserShades)];
      case CodeKind::kKernel:
        return kKernelShades[shade % std::size(kKernelShades)];
      case CodeKind::kInlined:
        return Style::kInlined;
      case CodeKind::kJit:
      case CodeKind::kInterpreted:
        return Style::kJit;
      case CodeKind::kThread:
        break;
    }
    return Style::kThread;
  }

  void open_function(FunctionOpener open) {
    const flamegraph::Label& label = tree_->label_of(selected_);
    const replay::Frames& frames = session_.profile().frames();
    for (replay::FunctionId id = 0; id < frames.function_count(); ++id) {
      const replay::Function& function = frames.function(id);
      if (function.name != label.name || flamegraph::label_of(function) != label) continue;
      open(session_, function);
      return;
    }
    session_.say("This frame is not a function with a name");
  }

  std::optional<FlameTree> tree_;
  std::vector<profile::Totals> totals_;
  std::vector<bool> matches_;  // by label
  uint64_t whole_ = 0, matched_ = 0;
  uint32_t selected_ = FlameTree::kRoot, zoomed_ = FlameTree::kRoot;
  std::vector<std::vector<Box>> rows_, slivers_;  // by depth; slivers are too narrow to choose
  Scroller scroller_;
};

}  // namespace

std::unique_ptr<View> make_flame_view(Session& session) { return std::make_unique<FlameView>(session); }

}  // namespace sonde::tui
