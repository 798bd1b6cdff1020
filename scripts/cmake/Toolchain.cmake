# Flags that hold for everything we compile.
add_compile_options(-Wall -Wextra -Werror -Wno-missing-field-initializers -ffunction-sections
                    -ffile-prefix-map=${PROJECT_SOURCE_DIR}=.)
add_link_options(-Wl,--gc-sections -Wl,--as-needed)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # g++ 12 reports these falsely inside std::string and std::variant (GCC bugs 105329 and 80635).
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized)
  # In a unity build every file is an included one, which g++ takes for a header.
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-subobject-linkage>)
endif()

if(SONDE_SANITIZE)
  add_compile_options(-fsanitize=${SONDE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g1)
  add_link_options(-fsanitize=${SONDE_SANITIZE})
endif()
if(SONDE_FUZZ AND SONDE_FUZZ_GUIDED)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

find_package(Threads REQUIRED)
# Linked statically: as shared libraries, Abseil's many small parts would each add to every start.
set(SONDE_ABSEIL "")
foreach(part raw_hash_set hash city low_level_hash throw_delegate raw_logging_internal)
  list(APPEND SONDE_ABSEIL -l:libabsl_${part}.a)
endforeach()
