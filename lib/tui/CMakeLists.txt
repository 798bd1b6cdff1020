sonde_library(tui USES base symbols profile annotate flamegraph LINKS ncursesw tinfo)
