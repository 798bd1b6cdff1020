// One function between its direct callers and its direct callees.
#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <tuple>

#include "view.h"

namespace sonde::tui {
namespace {

// Sums by function, counting each bucket once however often a recursive stack offers it.
class FunctionSums {
 public:
  void add(replay::FunctionId function, const profile::Bucket& bucket) {
    Sum& sum = sums_[function];
    if (sum.last != &bucket) sum.period += bucket.period;
    sum.last = &bucket;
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

struct Relatives {
  FunctionSums callers, callees;
  uint64_t total = 0, self = 0;
  uint64_t in_view = 0;  // the period of all of the threads in view
};

// A live profile may no longer have the function.
Relatives find_relatives(const Session& session, std::optional<replay::FunctionId> centre) {
  const profile::Profile& profile = session.profile();
  const std::vector<bool> in_view = session.contexts_in_view();
  Relatives found;
  for (const profile::Bucket& bucket : profile.buckets()) {
    if (!in_view[bucket.context]) continue;
    found.in_view += bucket.period;
    const bool is_leaf = profile.frames()[bucket.leaf].function == centre;
    bool present = is_leaf;
    std::optional<replay::FunctionId> callee;
    for (profile::StackId stack = bucket.stack; stack != profile::kEmptyStack; stack = profile.stacks().parent(stack)) {
      const replay::FunctionId function = profile.frames()[profile.stacks().frame(stack)].function;
      if (function == centre) present = true;
      if (callee && function == centre) found.callees.add(*callee, bucket);
      if (callee && callee == centre) found.callers.add(function, bucket);
      callee = function;
    }
    if (present) found.total += bucket.period;
    if (is_leaf) found.self += bucket.period;
  }
  return found;
}

class RelativesView : public View {
 public:
  RelativesView(Session& session, const replay::Function& function) : View(session), history_{HeldFunction(function)} {}

  void rebuild() override {
    const Relatives relatives =
        find_relatives(session_, session_.profile().frames().find_function(history_.back().key));
    whole_ = session_.whole(relatives.in_view);
    const size_t old_centre = centre_line_;
    lines_ = {{"Called by"}};
    list(relatives.callers);
    lines_.insert(lines_.end(), {Item{}, Item{fmt::format("Function ({:.2f}% self)", percent(relatives.self))}});
    centre_line_ = lines_.size();
    lines_.insert(lines_.end(), {Item{"", history_.back(), relatives.total}, Item{}, Item{"Calls"}});
    list(relatives.callees);
    if (scroller_.cursor == old_centre || scroller_.cursor >= lines_.size() || !lines_[scroller_.cursor].function)
      scroller_.jump(centre_line_);
  }

  void draw(Screen& screen) override {
    scroller_.draw(lines_.size(), rows_for_view(screen), [&](size_t index, int row) {
      const Item& item = lines_[index];
      if (!item.function) {
        screen.put(kFirstViewRow + row, 1, item.heading, Style::kHeading);
        return;
      }
      Pen pen(screen, kFirstViewRow + row, scroller_, index);
      pen.put(fmt::format("{:9.2f}%{}  ", percent(item.period), session_.time_beside(item.period)),
              heat(percent(item.period)));
      pen.put(item.function->name + "  ");
      pen.put(item.function->object->name() + (item.function->inlined() ? " (inlined)" : ""), Style::kFaint);
    });
  }

  bool on_key(int key) override {
    const size_t before = scroller_.cursor;
    if (scroller_.on_key(key, lines_.size())) {
      skip_headings(before);
    } else if (key == 'a') {
      open_annotation(session_, *lines_[before].function);
    } else if (key == kEnter) {
      if (before != centre_line_) history_.push_back(*lines_[before].function);
      recentre();
    } else if (key == kEscape && history_.size() > 1) {
      history_.pop_back();
      recentre();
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

  double percent(uint64_t period) const { return percent_of(period, whole_); }

  void list(const FunctionSums& functions) {
    for (const auto& [id, period] : functions.heaviest_first())
      lines_.push_back({"", HeldFunction(session_.profile().frames().function(id)), period});
  }

  void recentre() {
    scroller_.cursor = centre_line_;
    rebuild();
  }

  // Goes on in the direction of the move, and turns round at either end.
  void skip_headings(size_t from) {
    size_t& cursor = scroller_.cursor;
    bool down = cursor > from;
    while (!lines_[cursor].function) {
      if (cursor == 0) {
        scroller_.top = 0;
        down = true;
      } else if (cursor + 1 == lines_.size()) {
        down = false;
      }
      cursor = down ? cursor + 1 : cursor - 1;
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
  if (session.has_stacks())
    session.push(std::make_unique<RelativesView>(session, function));
  else
    session.say("This event has no call stacks: sample with -g");
}

}  // namespace sonde::tui
