sonde_library(profile USES base symbols replay)
