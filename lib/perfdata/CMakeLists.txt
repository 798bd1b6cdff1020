sonde_library(perfdata USES base LINKS zstd z)
