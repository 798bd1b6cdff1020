sonde_library(tui USES base replay profile annotate flamegraph LINKS ncursesw tinfo)
