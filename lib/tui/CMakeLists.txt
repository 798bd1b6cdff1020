sonde_library(tui USES annotate digest LINKS ncursesw tinfo)
