sonde_library(report USES base perfdata symbols tracefs replay profile)
