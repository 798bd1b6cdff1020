sonde_library(base LINKS ${SONDE_ABSEIL} Threads::Threads zstd z ${CMAKE_DL_LIBS})
set_source_files_properties(fmt_instances.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
