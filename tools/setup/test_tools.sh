# Installs what the tests and linters call. System packages come from Debian; the rest goes in the cache.

debian_packages=(
  ccache clang-22 clang-format-22 clang-tools-22 cmake g++ g++-aarch64-linux-gnu
  g++-mingw-w64-x86-64-posix git glslang-tools libamdhip64-dev libclang-rt-22-dev libdmlc-dev
  libncurses-dev libvulkan-dev libx11-dev libzstd-dev lld-22 llvm-22 make mesa-vulkan-drivers nginx-light ninja-build openssl
  qemu-user spirv-tools time xxd
)
conda_packages=(
  python=3.11 pip actionlint=1.7.12 buildifier=8.5.1 shellcheck=0.11.0
  cuda-version=13.1 cuda-nvcc-impl cuda-cudart-dev cuda-driver-dev libcufile-dev
)

# install_debian PACKAGE...: installs those that are missing.
install_debian() {
  local package missing=() as_root=()
  have apt-get || die "the tests need Debian 12 or later, for: $*"
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  say "installing ${missing[*]}"
  "${as_root[@]}" apt-get -qq update
  # At run level 1 no daemon starts: the tests run their own nginx.
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive RUNLEVEL=1 apt-get -qq -o Dpkg::Options::=--force-unsafe-io \
    install --no-install-recommends "${missing[@]}" >/dev/null
}

install_test_tools() {
  conda_client >/dev/null || die "the tests need micromamba, mamba or conda on PATH."
  say "installing Python, linters and CUDA tools in $1"
  conda_create "$1/prefix" "${conda_packages[@]}"
  "$1/prefix/bin/python" -m pip install --quiet --root-user-action=ignore -r "$tools/../tests/requirements.txt"
  conda_create "$1/oldest_python" python=3.9 pip
  conda_create "$1/newest_python" python=3.14
  # Only these go on PATH, since the prefix also has libraries' tools that would hide the system's.
  mkdir "$1/bin"
  ln -s "$1"/prefix/bin/{actionlint,buildifier,mypy,pytest,python,ruff,shellcheck} "$1/bin"
  ln -s "$1/oldest_python/bin/python3.9" "$1/newest_python/bin/python3.14" "$1/bin"
}

# HIP 5.2.3 is Debian 12's. Each other version gets a prefix, as tests/support/hip.py expects.
install_hip_6() {
  say "installing HIP 6.3.3 in $1"
  conda_create "$1/usr" hip-runtime-amd=6.3.3
}

# Only Debian's suite experimental has HIP 7. It moves, so CI does not rest on it.
install_hip_7() {
  local state=$1/.apt mirror suite deb
  say "unpacking HIP 7.2.4 in $1"
  # shellcheck disable=SC2016
  mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -E '/debian/?$' | sed -n 1p)
  mkdir -p "$state"/{lists/partial,cache/archives/partial}
  for suite in forky experimental; do
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main"
  done >"$state/sources.list"
  local options=(
    -qq -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=/dev/null
    -o "Dir::State::Lists=$state/lists" -o Dir::State::status=/dev/null -o "Dir::Cache=$state/cache"
    -o "APT::Sandbox::User=$(id -un)" -o Acquire::Retries=3
  )
  apt-get "${options[@]}" --error-on=any update
  apt-get "${options[@]}" --download-only --no-install-recommends --target-release experimental \
    install 'libamdhip64-7=7.2.4-*' libamd-comgr3
  (cd "$state/cache/archives" && apt-get "${options[@]}" download libamdhip64-dev/experimental)
  for deb in "$state"/cache/archives/*.deb; do dpkg -x "$deb" "$1"; done
  rm -rf "$state"
}

use_test_tools() {
  local dir
  dir=$cache/test-tools-$(fingerprint "$tools/setup/test_tools.sh" "$tools/../tests/requirements.txt")
  install_debian "${debian_packages[@]}"
  once "$dir" install_test_tools
  export KERNEL_EMBED_HIP_ROOT=$cache/hip
  once "$KERNEL_EMBED_HIP_ROOT/6.3.3" install_hip_6
  [[ -z ${KERNEL_EMBED_CORPUS:-} ]] || once "$KERNEL_EMBED_HIP_ROOT/7.2.4" install_hip_7
  export PATH=$dir/bin:$PATH:/usr/sbin CUDA_PATH=$dir/prefix/targets/x86_64-linux
}

install_windows_python() {
  say "installing Python for Windows in $1"
  conda_create "$1/prefix" --platform win-64 python=3.12
}

# BuildGrid speaks the Remote Execution API 2.0 of Bazel 7, and buildbox is its worker.
install_remote_execution() {
  local libraries=$1/forky/usr/lib/x86_64-linux-gnu program
  say "installing BuildGrid, PostgreSQL and buildbox in $1"
  conda_create "$1/prefix" python=3.13 pip postgresql
  "$1/prefix/bin/python" -m pip install --quiet --root-user-action=ignore 'buildgrid[database]==0.9.1'
  unpack_forky "$1/forky" install buildbox
  for program in buildbox-worker buildbox-run-hosttools; do
    # Through forky's own loader, so that actions do not inherit its libc.
    printf '#!/bin/sh\nexec "%s" --library-path "%s" "%s" "$@"\n' \
      "$libraries/ld-linux-x86-64.so.2" "$libraries" "$1/forky/usr/bin/$program" >"$1/prefix/bin/$program"
    chmod +x "$1/prefix/bin/$program"
  done
}
