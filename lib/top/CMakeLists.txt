sonde_library(top USES base replay record profile report tui)
