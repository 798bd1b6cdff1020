sonde_library(lock USES base perfdata bpf symbols replay record script)
