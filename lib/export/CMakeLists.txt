sonde_library(export USES base symbols profile flamegraph)
