// One function between its direct callers and its direct callees.
#include <algorithm>

#include "view.h"

namespace sonde::tui {
namespace {

// Sums by function, counting each bucket once however often a recursive stack offers it.
class FunctionSums {
 public:
  void add(replay::FunctionId function, const profile::Bucket& bucket) {
    Sum& sum = sums_[function];
    if (std::exchange(sum.last, &bucket) != &bucket) sum.period += bucket.period;
  }

  std::vector<annotate::SampledFunction> heaviest_first() const {
    std::vector<annotate::SampledFunction> functions;
    functions.reserve(sums_.size());
    for (const auto& [id, sum] : sums_) functions.push_back({id, sum.period});
    std::sort(functions.begin(), functions.end(),
              [](const auto& a, const auto& b) { return std::tie(b.period, a.id) < std::tie(a.period, b.id); });
    return functions;
  }

 private:
  struct Sum {
    uint64_t period = 0;
    const profile::Bucket* last = nullptr;
  };
  absl::flat_hash_map<replay::FunctionId, Sum> sums_;
};

class RelativesView : public View {
 public:
  RelativesView(Session& session, const replay::Function& function) : View(session), history_{HeldFunction(function)} {}

  void rebuild() override {
    const profile::Profile& profile = session_.profile();
    const std::vector<bool> in_view = session_.contexts_in_view();
    const std::optional<replay::FunctionId> centre = profile.frames().find_function(history_.back().key);
    FunctionSums callers, callees;
    uint64_t total = 0, self = 0, in_threads = 0;
    for (const profile::Bucket& bucket : profile.buckets()) {
      if (!in_view[bucket.context]) continue;
      in_threads += bucket.period;
      const bool is_leaf = profile.frames()[bucket.leaf].function == centre;
      bool present = is_leaf;
      std::optional<replay::FunctionId> callee;
      for (profile::StackId stack = bucket.stack; stack != profile::kEmptyStack;
           stack = profile.stacks().parent(stack)) {
        const replay::FunctionId function = profile.frames()[profile.stacks().frame(stack)].function;
        present |= function == centre;
        if (function == centre && callee) callees.add(*callee, bucket);
        if (callee && callee == centre) callers.add(function, bucket);
        callee = function;
      }
      total += present ? bucket.period : 0;
      self += is_leaf ? bucket.period : 0;
    }
    const bool counted = session_.event() < profile.totals().size();
    whole_ = session_.options.relative || !counted ? in_threads : profile.totals()[session_.event()].period;

    const size_t old_centre = centre_line_;
    lines_ = {{"Called by"}};
    for (const auto& [id, period] : callers.heaviest_first())
      lines_.push_back({"", HeldFunction(profile.frames().function(id)), period});
    lines_.insert(lines_.end(), {Item{}, Item{fmt::format("Function ({:.2f}% self)", percent(self))}});
    centre_line_ = lines_.size();
    lines_.insert(lines_.end(), {Item{"", history_.back(), total}, Item{}, Item{"Calls"}});
    for (const auto& [id, period] : callees.heaviest_first())
      lines_.push_back({"", HeldFunction(profile.frames().function(id)), period});
    if (scroller_.cursor == old_centre || scroller_.cursor >= lines_.size() || !lines_[scroller_.cursor].function)
      scroller_.jump(centre_line_);
  }

  void draw(Screen& screen) override {
    scroller_.draw(lines_.size(), screen.rows() - 2, [&](size_t index, int row) {
      const Item& item = lines_[index];
      if (!item.function) return void(screen.put(row + 1, 1, item.heading, Style::kHeading));
      const bool selected = index == scroller_.cursor;
      const auto styled = [&](Style style) { return selected ? Style::kSelected : style; };
      const replay::Function& function = *item.function;
      screen.put(row + 1, 0, "", styled(Style::kPlain), screen.columns());
      int column = screen.put(row + 1, -scroller_.shift, fmt::format("{:9.2f}%  ", percent(item.period)),
                              styled(heat(percent(item.period))));
      column = screen.put(row + 1, column, function.name, styled(Style::kPlain));
      screen.put(row + 1, column + 2, function.object->name() + (function.inlined() ? " (inlined)" : ""),
                 styled(Style::kFaint));
    });
  }

  bool on_key(int key) override {
    const size_t before = scroller_.cursor;
    if (scroller_.on_key(key, lines_.size())) {
      skip_headings(before);
    } else if (key == 'a') {
      open_annotation(session_, *lines_[before].function);
    } else if (key == kEnter || (key == kEscape && history_.size() > 1)) {
      if (key == kEscape) history_.pop_back();
      if (key == kEnter && before != centre_line_) history_.push_back(*lines_[before].function);
      scroller_.cursor = centre_line_;
      rebuild();
    } else {
      return false;
    }
    return true;
  }

  std::string hints() const override { return "? help  Enter go to function  a annotate  Esc back  q table"; }
  std::string_view help() const override {
    return "Enter           put this function in the middle\n"
           "Esc             go back to the one before\n"
           "a               annotate this function\n";
  }

 private:
  struct Item {
    std::string heading;
    std::optional<HeldFunction> function;
    uint64_t period = 0;
  };

  double percent(uint64_t period) const { return whole_ ? 100.0 * period / whole_ : 0; }

  // Goes on in the direction of the move, and turns round at either end.
  void skip_headings(size_t from) {
    size_t& cursor = scroller_.cursor;
    for (bool down = cursor > from; !lines_[cursor].function; down ? ++cursor : --cursor) {
      if (cursor == 0) scroller_.top = 0;
      if (cursor == 0 || cursor + 1 == lines_.size()) down = cursor == 0;
    }
  }

  std::vector<HeldFunction> history_;
  std::vector<Item> lines_;
  size_t centre_line_ = 0;
  uint64_t whole_ = 0;
  Scroller scroller_;
};

}  // namespace

void open_relatives(Session& session, const replay::Function& function) {
  if (!session.has_stacks()) return session.say("This event has no call stacks: sample with -g");
  session.push(std::make_unique<RelativesView>(session, function));
}

}  // namespace sonde::tui
