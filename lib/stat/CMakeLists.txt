sonde_library(stat USES base capture)
