sonde_library(perfetto USES base perfdata capture tracefs symbols replay record timeline)
