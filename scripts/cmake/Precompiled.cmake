# Precompiled headers, which keep the tests' three builds short. They hold nothing of sonde's, so no edit rebuilds them.

# sonde_precompile(NAME [header...])
# Adds the target NAME, with the headers that nearly every unit reads and those given.
function(sonde_precompile name)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
  add_library(${name} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  target_precompile_headers(${name} PRIVATE <algorithm> <array> <atomic> <deque> <functional> <map> <memory> <mutex>
                            <optional> <set> <span> <string> <vector> <absl/container/flat_hash_map.h>
                            <fmt/core.h> ${ARGN})
endfunction()

if(SONDE_SANITIZE)
  sonde_precompile(common_headers)
endif()

# The product's own build goes without, so that it still fails on a missing #include.
function(sonde_use_common_headers target)
  if(SONDE_SANITIZE)
    target_precompile_headers(${target} REUSE_FROM common_headers)
  endif()
endfunction()
