sonde_library(probe USES base perfdata capture bpf tracefs unwind symbols)
