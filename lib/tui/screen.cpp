#include "screen.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <clocale>
#include <cwchar>

#include "sonde/base/escape.h"
#include "sonde/base/file.h"
#include "sonde/tui/browser.h"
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

struct Look {
  attr_t attributes;
  short text, back;              // with 256 colours
  short plain_text, plain_back;  // with 8
};

// By Style.
constexpr Look kLooks[] = {
    {A_NORMAL, -1, -1, -1, -1},
    {A_NORMAL, 255, 238, COLOR_WHITE, COLOR_BLUE},
    {A_BOLD, -1, -1, -1, -1},
    {A_REVERSE, -1, -1, -1, -1},
    {A_NORMAL, 244, -1, -1, -1},
    {A_NORMAL, 203, -1, COLOR_RED, -1},
    {A_NORMAL, 71, -1, COLOR_GREEN, -1},
    {A_NORMAL, 38, -1, COLOR_CYAN, -1},
    {A_NORMAL, 16, 221, COLOR_BLACK, COLOR_YELLOW},
    {A_NORMAL, 16, 209, COLOR_BLACK, COLOR_YELLOW},
    {A_NORMAL, 16, 215, COLOR_BLACK, COLOR_YELLOW},
    {A_NORMAL, 16, 221, COLOR_BLACK, COLOR_YELLOW},
    {A_NORMAL, 16, 111, COLOR_WHITE, COLOR_BLUE},
    {A_NORMAL, 16, 153, COLOR_WHITE, COLOR_BLUE},
    {A_NORMAL, 16, 183, COLOR_BLACK, COLOR_CYAN},
    {A_NORMAL, 16, 114, COLOR_BLACK, COLOR_GREEN},
    {A_NORMAL, 16, 250, COLOR_BLACK, COLOR_WHITE},
    {A_BOLD, 16, 207, COLOR_WHITE, COLOR_MAGENTA},
};
static_assert(std::size(kLooks) == static_cast<size_t>(Style::kMatch) + 1);

// Characters that the locale cannot show become '?'.
std::wstring widened(std::string_view raw) {
  const std::string text = printable(raw);
  std::wstring wide;
  for (size_t at = 0; at < text.size();) {
    const auto lead = static_cast<unsigned char>(text[at++]);
    const int extra = lead < 0x80 ? 0 : lead < 0xe0 ? 1 : lead < 0xf0 ? 2 : 3;
    wchar_t character = extra ? lead & (0x3f >> extra) : lead;
    for (int i = 0; i < extra; ++i) character = character << 6 | (text[at++] & 0x3f);
    wide += wcwidth(character) < 0 ? L'?' : character;
  }
  return wide;
}

using OwnedFile = std::unique_ptr<FILE, int (*)(FILE*)>;

// Standard input may be carrying the recording.
OwnedFile open_keyboard() {
  if (isatty(STDIN_FILENO)) return {stdin, [](FILE*) { return 0; }};
  return {fopen("/dev/tty", "re"), fclose};
}

const char* capability(const char* name) {
  const char* value = tigetstr(name);
  return value && value != reinterpret_cast<const char*>(-1) ? value : "";
}

}  // namespace

bool terminal_is_usable() {
  int error = 0;
  if (!isatty(STDOUT_FILENO) || !open_keyboard() || setupterm(nullptr, STDOUT_FILENO, &error) != OK) return false;
  const bool addressable = *capability("cup");
  del_curterm(set_curterm(nullptr));
  return addressable;
}

struct Screen::State {
  OwnedFile keyboard = open_keyboard();
  TerminalGuard guard;
  SCREEN* screen = nullptr;
  std::array<attr_t, std::size(kLooks)> attributes{};
};

Screen::Screen(std::unique_ptr<State> state) : state_(std::move(state)) {}

Result<std::unique_ptr<Screen>> Screen::open() {
  if (!terminal_is_usable())
    return fail("the browser needs a terminal that can move its cursor, and TERM is '{}'", environment("TERM"))
        .with_hint("use --stdio");
  setlocale(LC_CTYPE, "");
  auto state = std::make_unique<State>();
  state->screen = newterm(nullptr, stdout, state->keyboard.get());
  if (!state->screen) return fail("cannot set up the terminal").with_hint("use --stdio");
  for (const char* name : {"sgr0", "rmkx", "cnorm", "rmcup"}) state->guard.add_farewell(capability(name));
  // A terminal that lacks any of these does without.
  raw();
  noecho();
  curs_set(0);
  keypad(stdscr, true);
  set_escdelay(50);
  const bool colour =
      has_colors() && environment("NO_COLOR").empty() && start_color() == OK && use_default_colors() == OK;
  for (size_t style = 0; style < std::size(kLooks); ++style) {
    const Look& look = kLooks[style];
    state->attributes[style] = look.attributes;
    if (colour && style) {
      init_pair(style, COLORS >= 256 ? look.text : look.plain_text, COLORS >= 256 ? look.back : look.plain_back);
      state->attributes[style] |= COLOR_PAIR(style);
    } else if (look.back != kDefaultColour) {
      state->attributes[style] |= style < static_cast<size_t>(Style::kUser1) ? A_REVERSE : A_UNDERLINE;
    }
  }
  return std::unique_ptr<Screen>(new Screen(std::move(state)));
}

Screen::~Screen() {
  endwin();
  delscreen(state_->screen);
}

int Screen::rows() const { return getmaxy(stdscr); }
int Screen::columns() const { return getmaxx(stdscr); }

int Screen::width_of(std::string_view text) {
  const std::wstring wide = widened(text);
  return wcswidth(wide.data(), wide.size());
}

void Screen::begin_frame() { werase(stdscr); }
void Screen::end_frame() { wrefresh(stdscr); }

int Screen::put(int row, int column, std::string_view text, Style style, int width) {
  const std::wstring wide = widened(text);
  const int end = column + (width < 0 ? wcswidth(wide.data(), wide.size()) : width);
  const int first = std::max(column, 0), limit = std::min(end, columns());
  if (row < 0 || row >= rows() || first >= limit) return end;
  std::wstring shown;
  int filled = first;
  for (const wchar_t character : wide) {
    const int start = std::exchange(column, column + wcwidth(character));
    if (column > limit) break;
    if (start < first) continue;
    shown.append(start - filled, L' ') += character;
    filled = column;
  }
  shown.append(limit - filled, L' ');
  wattrset(stdscr, state_->attributes[static_cast<size_t>(style)]);
  mvwaddnwstr(stdscr, row, first, shown.data(), shown.size());
  return end;
}

void Screen::frame(int top, int left, int height, int width) {
  const int bottom = top + height - 1, right = left + width - 1;
  for (int row = top; row <= bottom; ++row) put(row, left, "", Style::kPlain, width);
  for (const int row : {top, bottom}) mvwhline(stdscr, row, left, ACS_HLINE, width);
  for (const int column : {left, right}) mvwvline(stdscr, top, column, ACS_VLINE, height);
  mvwaddch(stdscr, top, left, ACS_ULCORNER);
  mvwaddch(stdscr, top, right, ACS_URCORNER);
  mvwaddch(stdscr, bottom, left, ACS_LLCORNER);
  mvwaddch(stdscr, bottom, right, ACS_LRCORNER);
}

int Screen::key_fd() const { return fileno(state_->keyboard.get()); }

int Screen::read_key(int wait_millis) {
  constexpr int kControlL = 12, kControlZ = 26;
  constexpr std::pair<int, int> kKeys[] = {{KEY_UP, kUp},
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
  wtimeout(stdscr, wait_millis);
  const int key = wgetch(stdscr);
  if (key == ERR) {
    pollfd keyboard{key_fd(), 0, 0};
    return poll(&keyboard, 1, 0) > 0 ? kInterrupt : kNoKey;
  }
  for (const auto& [theirs, ours] : kKeys)
    if (key == theirs) return ours;
  if (key == kControlL) clearok(curscr, true);
  if (key == kControlZ) kill(0, SIGTSTP);  // as the terminal would; ncurses' handler puts it back, and takes it again
  return key > 255 || key == kControlL || key == kControlZ ? kRedraw : key;
}

}  // namespace sonde::tui
