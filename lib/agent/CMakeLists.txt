sonde_library(agent USES base perfdata capture symbols replay record profile export import)
sonde_tell_if_static(sonde_agent)
