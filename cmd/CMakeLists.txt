# Each cmd/NAME.cpp but main.cpp defines `CommandInfo NAME_command()`. The command table is made from the file names.
sonde_table(command_table.inc SONDE_COMMAND *.cpp)

file(GLOB sources CONFIGURE_DEPENDS *.cpp support/*.cpp)
add_executable(sonde ${sources})
get_property(libraries GLOBAL PROPERTY SONDE_LIBRARIES)
target_link_libraries(sonde PRIVATE ${libraries})
target_include_directories(sonde PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} ${CMAKE_CURRENT_BINARY_DIR})
set_source_files_properties(support/command.cpp PROPERTIES COMPILE_DEFINITIONS SONDE_VERSION="${PROJECT_VERSION}"
                            SKIP_UNITY_BUILD_INCLUSION ON)
set_target_properties(sonde PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
sonde_tell_if_static(sonde)
if(SONDE_STATIC)
  target_link_options(sonde PRIVATE -static)
endif()
