sonde_library(symbols USES base perfdata unwind LINKS dw elf lzma bz2 z iberty ${CMAKE_DL_LIBS})
