sonde_library(counts USES base)
