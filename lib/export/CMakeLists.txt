sonde_library(export USES base symbols replay profile flamegraph)
