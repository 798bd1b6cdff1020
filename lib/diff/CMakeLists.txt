sonde_library(diff USES base replay profile flamegraph report)
