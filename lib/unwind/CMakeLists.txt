sonde_library(unwind USES base perfdata)
