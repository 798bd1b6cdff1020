sonde_library(bpf USES base perfdata capture LINKS bpf elf z)

find_program(SONDE_BPF_COMPILER NAMES clang clang-14 REQUIRED)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  set(architecture -DSONDE_BPF_ARM64)
else()
  set(architecture -DSONDE_BPF_X86)
endif()

file(GLOB headers CONFIGURE_DEPENDS *.h ${PROJECT_SOURCE_DIR}/include/sonde/bpf/*.h)
foreach(name file_io file_io_stacks unwind_sample unwind_tracepoint wakeup)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/${name}.bpf.c)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.bpf.o)
  # -g gives the BTF that relocation needs. The DWARF that comes with it is harmless and small.
  add_custom_command(
    OUTPUT ${object}
    COMMAND ${SONDE_BPF_COMPILER} -target bpf -O2 -g -Wall -Werror ${architecture} -I${PROJECT_SOURCE_DIR}/include
            -ffile-prefix-map=${PROJECT_SOURCE_DIR}=. -fdebug-compilation-dir=.
            -idirafter /usr/include/${CMAKE_LIBRARY_ARCHITECTURE} -idirafter /usr/${CMAKE_LIBRARY_ARCHITECTURE}/include
            -c ${source} -o ${object}
    DEPENDS ${source} file_io.bpf.c ${headers})
  sonde_embed(sonde_bpf ${name}_program ${object})
endforeach()
