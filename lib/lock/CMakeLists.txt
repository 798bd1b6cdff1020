sonde_library(lock USES base bpf tracefs symbols replay record script)
