sonde_library(perfetto USES base capture tracefs unwind symbols replay timeline)
