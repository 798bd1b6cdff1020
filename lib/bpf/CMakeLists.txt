sonde_library(bpf USES base perfdata capture LINKS bpf elf z)

find_program(SONDE_BPF_COMPILER NAMES clang clang-14 REQUIRED)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  set(architecture -DSONDE_BPF_ARM64)
else()
  set(architecture -DSONDE_BPF_X86)
endif()

foreach(name file_io wakeup)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/${name}.bpf.c)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.bpf.o)
  # -g gives the BTF that relocation needs. The DWARF that comes with it is harmless and small.
  add_custom_command(
    OUTPUT ${object}
    COMMAND ${SONDE_BPF_COMPILER} -target bpf -O2 -g -Wall -Werror ${architecture}
            -ffile-prefix-map=${PROJECT_SOURCE_DIR}=. -fdebug-compilation-dir=.
            -idirafter /usr/include/${CMAKE_LIBRARY_ARCHITECTURE} -idirafter /usr/${CMAKE_LIBRARY_ARCHITECTURE}/include
            -c ${source} -o ${object}
    DEPENDS ${source} shared.h kernel_types.bpf.h tracer.bpf.h)
  sonde_embed(sonde_bpf ${name}_program ${object})
endforeach()
