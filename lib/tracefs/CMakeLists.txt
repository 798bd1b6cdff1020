sonde_library(tracefs USES base)
