sonde_library(sched USES base symbols replay script timeline)
