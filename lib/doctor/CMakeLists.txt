sonde_library(doctor USES base capture bpf tracefs)
