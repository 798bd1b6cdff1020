sonde_library(import USES base symbols replay profile)
