sonde_library(base LINKS absl::flat_hash_map absl::flat_hash_set Threads::Threads)
set_source_files_properties(fmt_instances.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
