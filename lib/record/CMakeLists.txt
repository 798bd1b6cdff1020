sonde_library(record USES base perfdata capture bpf symbols unwind runtimes replay probe)
