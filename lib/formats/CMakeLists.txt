sonde_library(formats USES digest LINKS z)
