sonde_library(diff USES base profile flamegraph)
