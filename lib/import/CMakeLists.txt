sonde_library(import USES base perfdata symbols replay profile export)
