# shellcheck shell=bash
# The builds that exist to be checked. They compile each library as one unit and link with lld, which makes them
# several times quicker.

configure_checked_build() {
  local folder=$1
  shift
  cmake -S . -B "$folder" -G Ninja --log-level=WARNING -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ \
    -DCMAKE_BUILD_TYPE=Checked -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 -DSONDE_TESTS=ON \
    -DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=lld "$@" >/dev/null
}

configure_address_build() {
  configure_checked_build build/address -DSONDE_SANITIZE=address,undefined -DSONDE_FUZZ=ON -DSONDE_FUZZ_GUIDED=OFF
}

configure_thread_build() {
  configure_checked_build build/thread -DSONDE_SANITIZE=thread
}
