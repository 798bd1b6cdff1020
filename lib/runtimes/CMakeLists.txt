sonde_library(runtimes USES base perfdata bpf unwind symbols)
