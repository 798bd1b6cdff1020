sonde_library(bpf USES base capture LINKS bpf elf z)

find_program(SONDE_BPF_COMPILER NAMES clang clang-14 REQUIRED)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  set(architecture -DSONDE_BPF_ARM64)
else()
  set(architecture -DSONDE_BPF_X86)
endif()
set(source ${CMAKE_CURRENT_SOURCE_DIR}/file_io.bpf.c)
set(object ${CMAKE_CURRENT_BINARY_DIR}/file_io.bpf.o)
# -g gives the BTF that relocation needs. The DWARF that comes with it is harmless and small.
add_custom_command(
  OUTPUT ${object}
  COMMAND ${SONDE_BPF_COMPILER} -target bpf -O2 -g -Wall -Werror ${architecture} -ffile-prefix-map=${PROJECT_SOURCE_DIR}=.
          -fdebug-compilation-dir=. -idirafter /usr/include/${CMAKE_LIBRARY_ARCHITECTURE}
          -idirafter /usr/${CMAKE_LIBRARY_ARCHITECTURE}/include -c ${source} -o ${object}
  DEPENDS ${source} file_io_shared.h kernel_types.bpf.h)
sonde_embed(sonde_bpf file_io_program ${object})
