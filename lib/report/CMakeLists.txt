sonde_library(report USES base perfdata symbols replay profile)
