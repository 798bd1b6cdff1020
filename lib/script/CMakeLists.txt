sonde_library(script USES base perfdata symbols replay profile tracefs LINKS ${CMAKE_DL_LIBS})
target_include_directories(sonde_script PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
sonde_table(analysis_table.inc SONDE_ANALYSIS analyses/*.cpp)

execute_process(COMMAND ${CMAKE_C_COMPILER} -E -dM -include sys/syscall.h -x c /dev/null OUTPUT_VARIABLE macros
                COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "#define SYS_[a-z0-9_]+" syscalls "${macros}")
list(TRANSFORM syscalls REPLACE "#define SYS_(.*)" "{SYS_\\1, \"\\1\"},\n")
string(JOIN "" table ${syscalls})
file(CONFIGURE OUTPUT syscall_table.inc CONTENT "${table}")
