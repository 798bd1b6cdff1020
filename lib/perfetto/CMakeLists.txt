sonde_library(perfetto USES base capture tracefs symbols replay record timeline)
