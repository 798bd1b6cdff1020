sonde_library(symbols USES base perfdata LINKS dw elf lzma bz2 z iberty ${CMAKE_DL_LIBS})
