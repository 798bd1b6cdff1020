sonde_library(digest USES profile)
