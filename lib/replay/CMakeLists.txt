sonde_library(replay USES base perfdata symbols unwind tracefs)
