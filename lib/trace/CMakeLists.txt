sonde_library(trace USES base perfdata capture bpf tracefs replay record script)
