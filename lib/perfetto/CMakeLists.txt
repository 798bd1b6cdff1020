sonde_library(perfetto USES base tracefs timeline capture replay unwind)
