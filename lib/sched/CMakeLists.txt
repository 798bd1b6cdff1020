sonde_library(sched USES base replay script timeline)
