sonde_library(output USES base perfdata symbols replay profile tracefs)
