sonde_library(symbols USES base perfdata unwind LINKS dw elf lzma bz2 z iberty)
sonde_tell_if_static(sonde_symbols)
