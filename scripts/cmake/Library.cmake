# sonde_library(NAME [USES library...] [LINKS external...])
# Builds every .cpp file under the current folder as sonde_NAME. USES names the sonde libraries it may include.
function(sonde_library name)
  cmake_parse_arguments(ARG "" "" "USES;LINKS" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(sonde_${name} STATIC ${sources})
  target_include_directories(sonde_${name} PUBLIC ${PROJECT_SOURCE_DIR}/include)
  list(TRANSFORM ARG_USES PREPEND sonde_)
  target_link_libraries(sonde_${name} PUBLIC ${ARG_USES} ${ARG_LINKS})
  sonde_use_common_headers(sonde_${name})
  set_property(GLOBAL APPEND PROPERTY SONDE_LIBRARIES sonde_${name})
endfunction()

# sonde_tell_if_static(TARGET)
# Defines SONDE_STATIC in the static build. Targets that do not ask compile the same in both builds.
function(sonde_tell_if_static target)
  if(SONDE_STATIC)
    target_compile_definitions(${target} PRIVATE SONDE_STATIC)
  endif()
endfunction()

# sonde_embed(TARGET FUNCTION FILE)
# Adds `std::string_view sonde::embedded::FUNCTION()`, which returns the file's bytes. The caller declares it.
function(sonde_embed target function file)
  get_filename_component(file ${file} ABSOLUTE)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/embedded_${function}.cpp)
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/embedded.cpp.in ${source} @ONLY)
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS ${file} SKIP_UNITY_BUILD_INCLUSION ON
                              SKIP_PRECOMPILE_HEADERS ON)
  target_sources(${target} PRIVATE ${source})
endfunction()

# sonde_table(FILE MACRO PATTERN)
# Writes FILE, in the current build folder, with a line MACRO(NAME) for each NAME.cpp that matches, except main.cpp.
function(sonde_table file macro pattern)
  file(GLOB sources CONFIGURE_DEPENDS ${pattern})
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  list(TRANSFORM sources REPLACE "^.*/([^/]*)\\.cpp$" "${macro}(\\1)\n")
  string(JOIN "" table ${sources})
  file(CONFIGURE OUTPUT ${file} CONTENT "${table}")
endfunction()
