// The terminal as a Screen, through ncurses, whose macros and global state stay in this file.
#include <poll.h>
#include <unistd.h>

#include <clocale>
#include <csignal>
#include <cstdio>
#include <map>

#include "sonde/base/file.h"
#include "sonde/tui/screen.h"
#include "terminal_guard.h"

#define NCURSES_NOMACROS
#define NCURSES_WIDECHAR 1
#include <curses.h>

extern "C" {
// From term.h, which defines hundreds of macros with everyday names.
struct term;
int setupterm(const char* name, int fd, int* error);
struct term* set_curterm(struct term* terminal);
int del_curterm(struct term* terminal);
}

namespace sonde::tui {
namespace {

constexpr short kDefaultColour = -1;
constexpr short kBlack256 = 16;

struct Colours {
  short text = kDefaultColour, back = kDefaultColour;
};

struct Look {
  Style style;
  Colours rich;   // numbers in xterm's palette of 256
  Colours plain;  // where there are 8
  attr_t attributes = A_NORMAL;
  attr_t instead_of_colour = A_NORMAL;
};

constexpr Look box_look(Style style, short rich_back, Colours plain, attr_t attributes = A_NORMAL) {
  return {style, {kBlack256, rich_back}, plain, attributes, A_UNDERLINE};
}

constexpr Look kLooks[] = {
    {Style::kPlain},
    {Style::kBar, {255, 238}, {COLOR_WHITE, COLOR_BLUE}, A_NORMAL, A_REVERSE},
    {Style::kHeading, {}, {}, A_BOLD},
    {Style::kSelected, {}, {}, A_REVERSE},
    {Style::kFaint, {244}},
    {Style::kHot, {203}, {COLOR_RED}},
    {Style::kWarm, {71}, {COLOR_GREEN}},
    {Style::kSource, {38}, {COLOR_CYAN}},
    {Style::kWarning, {kBlack256, 221}, {COLOR_BLACK, COLOR_YELLOW}, A_NORMAL, A_REVERSE},
    box_look(Style::kUser1, 209, {COLOR_BLACK, COLOR_YELLOW}),
    box_look(Style::kUser2, 215, {COLOR_BLACK, COLOR_YELLOW}),
    box_look(Style::kUser3, 221, {COLOR_BLACK, COLOR_YELLOW}),
    box_look(Style::kKernel1, 111, {COLOR_WHITE, COLOR_BLUE}),
    box_look(Style::kKernel2, 153, {COLOR_WHITE, COLOR_BLUE}),
    box_look(Style::kInlined, 183, {COLOR_BLACK, COLOR_CYAN}),
    box_look(Style::kJit, 114, {COLOR_BLACK, COLOR_GREEN}),
    box_look(Style::kThread, 250, {COLOR_BLACK, COLOR_WHITE}),
    box_look(Style::kWaiting, 135, {COLOR_WHITE, COLOR_RED}),
    box_look(Style::kMatch, 207, {COLOR_WHITE, COLOR_MAGENTA}, A_BOLD),
};

constexpr std::pair<int, Key> kKeysOfCurses[] = {{KEY_UP, kUp},
                                                 {KEY_DOWN, kDown},
                                                 {KEY_LEFT, kLeft},
                                                 {KEY_RIGHT, kRight},
                                                 {KEY_PPAGE, kPageUp},
                                                 {KEY_NPAGE, kPageDown},
                                                 {KEY_HOME, kHome},
                                                 {KEY_END, kEnd},
                                                 {KEY_BTAB, kBackTab},
                                                 {KEY_F(1), kHelp},
                                                 {KEY_ENTER, kEnter},
                                                 {'\r', kEnter},
                                                 {KEY_BACKSPACE, kBackspace},
                                                 {'\b', kBackspace}};

using OwnedFile = std::unique_ptr<FILE, int (*)(FILE*)>;

// Standard input may be carrying the recording.
OwnedFile open_keyboard() {
  if (isatty(STDIN_FILENO)) return {stdin, [](FILE*) { return 0; }};
  return {fopen("/dev/tty", "re"), fclose};
}

// Empty where the terminal lacks it.
const char* capability(const char* name) {
  const char* value = tigetstr(name);
  const bool is_no_string = value == reinterpret_cast<const char*>(-1);
  return value && !is_no_string ? value : "";
}

class Terminal : public Screen {
 public:
  ~Terminal() override {
    if (!screen_) return;
    endwin();
    delscreen(screen_);
  }

  Status take_over() {
    constexpr int kEscapeMillis = 50;  // how long a lone Esc is taken for the start of a longer key
    screen_ = newterm(nullptr, stdout, keyboard_.get());
    if (!screen_) return fail("cannot set up the terminal").with_hint("use --stdio");
    for (const char* name : {"sgr0", "rmkx", "cnorm", "rmcup"}) guard_.add_farewell(capability(name));
    // A terminal that lacks any of these does without.
    raw();
    noecho();
    curs_set(0);
    keypad(stdscr, true);
    set_escdelay(kEscapeMillis);
    choose_attributes();
    return {};
  }

  int rows() const override { return getmaxy(stdscr); }
  int columns() const override { return getmaxx(stdscr); }
  void begin_frame() override { werase(stdscr); }
  void end_frame() override { wrefresh(stdscr); }

  void draw_border(int top, int left, int height, int width) override {
    const int bottom = top + height - 1;
    const int right = left + width - 1;
    for (int row = top; row <= bottom; ++row) put(row, left, "", Style::kPlain, width);
    for (const int row : {top, bottom}) mvwhline(stdscr, row, left, ACS_HLINE, width);
    for (const int column : {left, right}) mvwvline(stdscr, top, column, ACS_VLINE, height);
    mvwaddch(stdscr, top, left, ACS_ULCORNER);
    mvwaddch(stdscr, top, right, ACS_URCORNER);
    mvwaddch(stdscr, bottom, left, ACS_LLCORNER);
    mvwaddch(stdscr, bottom, right, ACS_LRCORNER);
  }

  int key_fd() const override { return fileno(keyboard_.get()); }

  int read_key(int wait_millis) override {
    constexpr int kControlL = 12, kControlZ = 26;
    wtimeout(stdscr, wait_millis);
    const int key = wgetch(stdscr);
    if (key == ERR) return has_hung_up() ? kInterrupt : kNoKey;
    for (const auto& [theirs, ours] : kKeysOfCurses)
      if (key == theirs) return ours;
    if (key == kControlL) clearok(curscr, true);
    if (key == kControlZ) kill(0, SIGTSTP);  // as the terminal would; ncurses' handler puts it back, and takes it again
    return key > kLastByteKey || key == kControlL || key == kControlZ ? kRedraw : key;
  }

 private:
  void show(int row, int column, std::wstring_view text, Style style) override {
    wattrset(stdscr, attributes_.at(style));
    mvwaddnwstr(stdscr, row, column, text.data(), text.size());
  }

  void choose_attributes() {
    constexpr int kRichPalette = 256;
    const bool colour =
        has_colors() && environment("NO_COLOR").empty() && start_color() == OK && use_default_colors() == OK;
    short pair = 0;  // ncurses keeps pair 0 for itself
    for (const Look& look : kLooks) {
      if (!colour) {
        attributes_[look.style] = look.attributes | look.instead_of_colour;
        continue;
      }
      const Colours colours = COLORS >= kRichPalette ? look.rich : look.plain;
      ++pair;
      init_pair(pair, colours.text, colours.back);
      attributes_[look.style] = look.attributes | COLOR_PAIR(pair);
    }
  }

  bool has_hung_up() const {
    pollfd keyboard{key_fd(), 0, 0};
    return poll(&keyboard, 1, 0) > 0;
  }

  OwnedFile keyboard_ = open_keyboard();
  TerminalGuard guard_;
  SCREEN* screen_ = nullptr;
  std::map<Style, attr_t> attributes_;
};

}  // namespace

bool terminal_is_usable() {
  int error = 0;  // without a place for it, setupterm would end the process
  if (!isatty(STDOUT_FILENO) || !open_keyboard() || setupterm(nullptr, STDOUT_FILENO, &error) != OK) return false;
  const bool addressable = *capability("cup") != '\0';
  del_curterm(set_curterm(nullptr));
  return addressable;
}

Result<std::unique_ptr<Screen>> open_terminal() {
  if (!terminal_is_usable())
    return fail("the browser needs a terminal that can move its cursor, and TERM is '{}'", environment("TERM"))
        .with_hint("use --stdio");
  setlocale(LC_CTYPE, "");
  auto terminal = std::make_unique<Terminal>();
  SONDE_TRY(terminal->take_over());
  return std::unique_ptr<Screen>(std::move(terminal));
}

}  // namespace sonde::tui
