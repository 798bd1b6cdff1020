sonde_library(stat USES base perfdata capture bpf probe)
