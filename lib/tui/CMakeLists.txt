sonde_library(tui USES base symbols replay profile annotate flamegraph LINKS ncursesw tinfo)
