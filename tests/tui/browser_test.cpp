// The browser on a screen in memory. tests/cmd/test_report_browser.py has it on a real terminal.
#include "sonde/tui/browser.h"

#include <deque>
#include <map>
#include <random>

#include "made_profile.h"
#include "test_support.h"

namespace sonde::tui {
namespace {

using testing::made_profile;

// ASCII only. It fails the test if it is asked to show anything outside itself.
class MemoryScreen : public Screen {
 public:
  MemoryScreen(int rows, int columns) : lines(rows, std::string(columns, ' ')) {}

  int rows() const override { return lines.size(); }
  int columns() const override { return lines[0].size(); }
  void begin_frame() override { lines.assign(rows(), std::string(columns(), ' ')); }
  void draw_border(int top, int left, int height, int width) override {
    for (int row = top; row < top + height; ++row) put(row, left, "", Style::kPlain, width);
  }
  void end_frame() override {}
  int key_fd() const override { return -1; }
  int read_key(int /*wait_millis*/) override {
    if (keys.empty()) return kNoKey;
    const int key = keys.front();
    keys.pop_front();
    return key;
  }

  std::vector<std::string> lines;
  std::deque<int> keys;
  std::map<std::string, Style> styles;  // by text, without its padding

 private:
  void show(int row, int column, std::wstring_view text, Style style) override {
    ASSERT_TRUE(row >= 0 && row < rows() && column >= 0 && column + std::ssize(text) <= columns());
    std::copy(text.begin(), text.end(), lines[row].begin() + column);
    styles[std::string(trim(lines[row].substr(column, text.size())))] = style;
  }
};

profile::Profile standard_profile() {
  return made_profile({{"main;burn;heavy", 60},
                       {"main;burn;medium", 30, "worker", 8},
                       {"main;light;k:schedule", 10, "worker", 8},
                       {.stack = "main;touch", .samples = 5, .event = 1}});
}

class Browsing {
 public:
  explicit Browsing(const profile::Profile& profile, BrowserOptions options = {}, int rows = 20, int columns = 100) {
    auto screen = std::make_unique<MemoryScreen>(rows, columns);
    screen_ = screen.get();
    options.histogram.keys = {profile::SortKey::kSymbol};
    browser.emplace(std::move(screen), profile, std::move(options));
  }

  // Returns the screen without blank lines, with each run of blanks as one. It is empty once the user has left.
  std::string press(std::initializer_list<int> keys) {
    screen_->keys.assign(keys);
    if (!browser->step(0)) return "";
    std::string text;
    for (const std::string& line : screen_->lines) {
      const std::vector<std::string_view> words = split(line, ' ');
      if (!words.empty()) text += join({words.begin(), words.end()}, " ") + '\n';
    }
    return text;
  }

  Style style_of(const std::string& text) const { return screen_->styles.at(text); }

  std::optional<Browser> browser;

 private:
  MemoryScreen* screen_;
};

::testing::AssertionResult shows(const std::string& screen, std::string_view part) {
  if (testing::contains(screen, part)) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "no '" << part << "' in:\n" << screen;
}

TEST(Screen, ClipsPadsAndEscapes) {
  MemoryScreen screen(3, 8);
  EXPECT_EQ(screen.put(0, -2, "abcdefghijklm"), 11);
  EXPECT_EQ(screen.put(1, 1, "abcdef", Style::kPlain, 3), 4);
  screen.put(2, 0, "\x1b[2J");
  screen.put(3, 0, "below");
  EXPECT_EQ(screen.lines, (std::vector<std::string>{"cdefghij", " abc    ", "\\x1b[2J "}));
}

TEST(Browser, OpensOnTheGreatestSelfAndCanGoByChildren) {
  const profile::Profile profile = standard_profile();
  Browsing browsing(profile);
  const std::string by_self =
      "Symbol\n+ 60.00% 60.00% [.] heavy\n+ 30.00% 30.00% [.] medium\n+ 10.00% 10.00% [k] schedule\n"
      "+ 100.00% 0.00% [.] main\n+ 90.00% 0.00% [.] burn\n";
  EXPECT_TRUE(shows(browsing.press({}), by_self));
  EXPECT_TRUE(shows(browsing.press({'S'}), "Symbol\n+ 100.00% 0.00% [.] main\n"));
  EXPECT_TRUE(shows(browsing.press({'S'}), by_self));
}

TEST(Browser, GivesWallTimeBesideEachShare) {
  profile::Profile profile = made_profile({{"main;work", 500}, {"main;nap", 1500}});
  const profile::ContextId wall =
      profile.intern_context({.event = profile.add_event({"wall-clock", profile::Event::Unit::kWallNanos})});
  std::vector<profile::Bucket> buckets = profile.buckets();
  for (profile::Bucket& bucket : buckets) bucket.context = wall;
  profile.set_buckets(buckets, {});
  Browsing browsing(profile, {.histogram = {.event = 1}});
  EXPECT_TRUE(shows(browsing.press({kEnter}),
                    "2.00 s in all threads\nChildren Time Self Time Symbol\n- 75.00% 1.50 s 75.00% 1.50 s [.] nap\n"
                    "- 75.00% 1.50 s main\nnap\n+ 25.00% 500 ms 25.00% 500 ms [.] work\n"));
  EXPECT_TRUE(shows(browsing.press({'c'}), "Called by\n75.00% 1.50 s main\n"));
  EXPECT_TRUE(shows(browsing.press({'q', 'g'}), "100.00% 2.00 s all\n"));
}

TEST(Browser, ListsChildrenAndSelfHeaviestFirst) {
  const profile::Profile profile = standard_profile();
  Browsing browsing(profile, {.by_self = false});
  EXPECT_TRUE(
      shows(browsing.press({}), "+ 100.00% 0.00% [.] main\n+ 90.00% 0.00% [.] burn\n+ 60.00% 60.00% [.] heavy"));
  EXPECT_TRUE(shows(browsing.press({'x'}), "+ 60.00% [.] heavy\n+ 30.00% [.] medium\n+ 10.00% [k] schedule\n?"));
  EXPECT_TRUE(shows(browsing.press({kTab}), "Event 'faults' (2 of 2): 5 samples"));
  EXPECT_EQ(browsing.press({'q'}), "");
}

TEST(Browser, EscapeUndoesTheSearchThenTheZoomAndThenLeaves) {
  const profile::Profile profile = standard_profile();
  Browsing browsing(profile, {.histogram = {.children = false}});
  EXPECT_TRUE(shows(browsing.press({'t', kDown, kEnter, 'F'}), "+ 75.00% [.] medium\n+ 25.00% [k] schedule\n?"));
  EXPECT_TRUE(shows(browsing.press({'/', 'S', 'C', 'x', kBackspace, kEnter}), "Symbol\n+ 100.00% [k] schedule\n?"));
  EXPECT_TRUE(shows(browsing.press({kEscape}), "Thread: worker(8) | relative"));
  EXPECT_TRUE(shows(browsing.press({kEscape}), "+ 60.00% [.] heavy"));
  EXPECT_EQ(browsing.press({kEscape}), "");
}

TEST(Browser, RelativesCountRecursionOnce) {
  const profile::Profile profile = made_profile({{"main;walk;walk;walk;leaf", 3}, {"main;walk", 1}});
  EXPECT_TRUE(shows(Browsing(profile).press({'/', 'w', kEnter, 'c'}),
                    "Called by\n100.00% main\n75.00% walk\nFunction (25.00% self)\n100.00% walk\n"
                    "Calls\n75.00% walk\n75.00% leaf\n"));
}

TEST(Browser, TheFlameGraphFollowsTheHeaviestCalleeAndSearches) {
  const profile::Profile profile = standard_profile();
  Browsing browsing(profile);
  EXPECT_TRUE(shows(browsing.press({'g', kUp, kUp, kUp, kUp}),
                    "heavy medium schedule\nburn burn light\nmain main\napp worker\nall\n60.00% heavy\n"));
  EXPECT_TRUE(shows(browsing.press({kRight, kEnter}), "medium\nburn\nmain\nworker\nall\n30.00% medium\n"));
  EXPECT_TRUE(shows(browsing.press({'/', 'b', 'u', kEnter}), "Matched 90.00%"));
}

TEST(Browser, TheFlameGraphTellsWaitingFromTheKernel) {
  const profile::Profile profile = made_profile({{"nap;k:schedule;k:[sleeping]"}});
  Browsing browsing(profile);
  browsing.press({'g'});
  EXPECT_EQ(browsing.style_of("[sleeping]"), Style::kWaiting);
  EXPECT_NE(browsing.style_of("schedule"), Style::kWaiting);
  EXPECT_TRUE(shows(browsing.press({kUp, kUp, kUp, kUp}), "[sleeping] (waiting)"));
}

TEST(Browser, WhatIsOpenOutlastsALiveProfile) {
  auto first = std::make_unique<profile::Profile>(made_profile({{"main;old", 1}}));
  Browsing browsing(*first, {.histogram = {.children = false}, .live = true});
  EXPECT_TRUE(shows(browsing.press({kEnter, 'c'}), "100.00% old"));
  const profile::Profile gone = made_profile({{"main;new", 1}});
  browsing.browser->set_profile(gone);
  first.reset();
  EXPECT_TRUE(shows(browsing.press({}), "Function (0.00% self)\n0.00% old"));
  const profile::Profile back = made_profile({{"main;new", 1}, {"main;old", 3}});
  browsing.browser->set_profile(back);
  EXPECT_TRUE(shows(browsing.press({'q'}), "- 75.00% [.] old\n- 75.00% old\nmain\n+ 25.00% [.] new"));
  browsing.press({'f', 'z'});
  EXPECT_TRUE(browsing.browser->options().frozen && browsing.browser->options().zeroing);
}

TEST(Browser, SaysWhyCodeCannotBeAnnotatedAndWhatIsMissing) {
  const profile::Profile profile = standard_profile();
  Browsing browsing(profile);
  browsing.browser->set_notices({{"3 samples were lost", "record at a lower rate"}});
  EXPECT_TRUE(shows(browsing.press({'a'}), "Cannot annotate"));
  EXPECT_TRUE(shows(browsing.press({'q'}), "w: 1 warning"));
  EXPECT_TRUE(shows(browsing.press({'w'}), "hint: record at a lower rate"));
}

TEST(Browser, RandomKeysNeverDrawOutsideAScreenOfAnySize) {
  const std::vector<int> keys = {kUp, kDown, kLeft, kRight, kPageUp, kPageDown, kHome, kEnd, kEnter, kEnter, kTab,
                                 'q', 'e',   'E',   'C',    'o',     'c',       'a',   'g',  '/',    't',    'd',
                                 'k', 'm',   's',   'x',    'n',     'F',       'L',   '?',  '1',    'S',    kEscape};
  const profile::Profile profile = standard_profile();
  std::mt19937 random(3);
  for (int run = 0; run < 60; ++run) {
    Browsing browsing(profile, {}, 1 + random() % 12, 2 + random() % 40);
    for (int count = 0; count < 100; ++count)
      if (browsing.press({keys[random() % keys.size()]}).empty()) break;
  }
}

}  // namespace
}  // namespace sonde::tui
