# shellcheck shell=bash
# The Debian packages that each script needs, and their installation.

# shellcheck disable=SC2034  # read by the scripts that source this file
BUILD_PACKAGES=(
  g++ cmake ninja-build pkg-config clang llvm bpftool libbpf-dev libelf-dev libdw-dev liblzma-dev libzstd-dev zlib1g-dev
  libbz2-dev libiberty-dev libabsl-dev libfmt-dev libprotozero-dev
  libncurses-dev libcapstone-dev libpfm4-dev python3-dev asciidoctor libcurl4-openssl-dev libmicrohttpd-dev
)
# shellcheck disable=SC2034
GUEST_PACKAGES=(qemu-system-x86 busybox-static cpio e2fsprogs xz-utils)
# shellcheck disable=SC2034
PEER_PACKAGES=(linux-perf trace-cmd strace time python3 chromium)
# shellcheck disable=SC2034
TEST_PACKAGES=(
  libgtest-dev libclang-rt-14-dev clang-format clang-tidy-22 clang-22 shellcheck flake8 mypy python3-pytest
  python3-pytest-xdist git
  lld gdb binutils elfutils libdebuginfod1 g++-aarch64-linux-gnu qemu-user rustc golang-go chromium tmux sqlite3 zstd zsh less protobuf-compiler
  file dpkg-dev util-linux procps mold dwz musl-tools libc6-dev-i386 lib32gcc-12-dev openjdk-17-jdk-headless
  firefox-esr postgresql-15 systemtap-sdt-dev libc6-dbg
)

# Node.js is often installed from elsewhere, with an npm of its own that Debian's would conflict with.
install_node_modules() {
  command -v npm >/dev/null || install_packages nodejs npm
  [ scripts/node_modules/.package-lock.json -nt scripts/package-lock.json ] ||
    npm ci --prefix scripts --no-audit --no-fund >&2
}

# Versions of runtimes that Debian lacks, as conda-forge names them. Their tests are skipped without micromamba.
# shellcheck disable=SC2034
OTHER_RUNTIMES=(python=3.9 python=3.10 python=3.12 python=3.13 python=3.14 openjdk=21 openjdk=25 nodejs=24)

# Puts each in build/conda/NAME-VERSION.
install_from_conda_forge() {
  command -v micromamba >/dev/null || return 0
  local package folder
  for package in "$@"; do
    folder=$PWD/build/conda/${package/=/-}
    [ ! -e "$folder/installed" ] || continue
    rm -rf "$folder"
    if micromamba create -y -q -p "$folder" --override-channels -c conda-forge "$package" >&2; then
      touch "$folder/installed"
    else
      echo "Cannot install $package from conda-forge, so what needs it will be skipped" >&2
    fi
  done
}

as_root() {
  if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian: make sure that the equivalents of these packages are installed: $*" >&2
    return
  fi
  local package missing=()
  for package in "$@"; do
    dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  echo "Installing Debian packages: ${missing[*]}" >&2
  as_root apt-get update -qq >&2
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}
