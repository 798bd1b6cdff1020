sonde_library(profile USES base perfdata symbols replay)
