sonde_library(bpf USES base perfdata capture LINKS bpf elf z)

find_program(SONDE_BPF_COMPILER NAMES clang clang-14 REQUIRED)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  set(architecture -DSONDE_BPF_ARM64)
else()
  set(architecture -DSONDE_BPF_X86)
endif()

file(GLOB programs CONFIGURE_DEPENDS *.bpf.c)
foreach(source ${programs})
  get_filename_component(name ${source} NAME_WE)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.bpf.o)
  # -g gives the BTF that relocation needs. The DWARF that comes with it is harmless and small.
  add_custom_command(
    OUTPUT ${object}
    COMMAND ${SONDE_BPF_COMPILER} -target bpf -O2 -g -Wall -Werror ${architecture} -I${PROJECT_SOURCE_DIR}/include
            -ffile-prefix-map=${PROJECT_SOURCE_DIR}=. -fdebug-compilation-dir=.
            -idirafter /usr/include/${CMAKE_LIBRARY_ARCHITECTURE} -idirafter /usr/${CMAKE_LIBRARY_ARCHITECTURE}/include
            -MD -MF ${object}.d -c ${source} -o ${object}
    DEPENDS ${source}
    DEPFILE ${object}.d)
  sonde_embed(sonde_bpf ${name}_program ${object})
endforeach()
