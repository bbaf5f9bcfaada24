# The mode for machines that reach only package mirrors: Bazel, Python and zstd from conda-forge,
# and the modules from Debian, all named by an rc file so that no MODULE.bazel knows of them.

require_package_tools() {
  local missing=()
  [[ $(uname -sm) == "Linux x86_64" ]] || missing+=("x86-64 Linux")
  conda_client >/dev/null || missing+=("micromamba (or mamba or conda)")
  have apt-get && have dpkg || missing+=("Debian's apt-get and dpkg")
  ((${#missing[@]} == 0)) && return
  say "cannot run Bazel here. Either:"
  say "  - install bazelisk and give it internet access, or"
  say "  - for a setup from package mirrors, provide: $(IFS=';' && echo "${missing[*]}")"
  exit 1
}

install_bazel() {
  require_package_tools
  say "installing Bazel $(<"$tools/../.bazelversion") from conda-forge in $1"
  conda_create "$1/prefix" "bazel=$(<"$tools/../.bazelversion")"
}

install_modules() {
  local dir=$1 debs=$1/debian/usr/share/bazel overlay=$tools/setup/overlay module file
  require_package_tools
  say "unpacking Bazel modules from Debian in $dir"
  unpack_forky "$dir/debian" download bazel-{features,platforms,skylib} bazel-rules-{cc,license,pkg,proto,python}
  mkdir "$dir/modules" "$dir/empty_registry"
  for module in cc license pkg proto python; do mv "$debs/rules/$module" "$dir/modules/rules_$module"; done
  mv "$debs/tools/features" "$dir/modules/bazel_features"
  mv "$debs/tools/platforms" "$dir/modules/platforms"
  mv "$debs/tools/skylib" "$dir/modules/bazel_skylib"
  cat "$overlay/rules_cc.BUILD" >>"$dir/modules/rules_cc/cc/BUILD"

  # Bazel declares these, and C++ and Python builds need none of them.
  for module in apple_support buildozer protobuf rules_java zlib; do
    mkdir "$dir/modules/$module"
    echo "module(name = \"$module\")" >"$dir/modules/$module/MODULE.bazel"
  done
  # Bazel refuses an override for a module that nothing depends on.
  printf 'bazel_dep(name = "%s")\n' rules_pkg zstd >>"$dir/modules/zlib/MODULE.bazel"

  say "installing Python and zstd from conda-forge"
  local python=$dir/modules/rules_python/packaged
  conda_create "$python" python=3.12 zstd-static=1.5.7
  # Every clean build hashes these, and most of their bytes are debug information.
  if have strip; then
    for file in "$python/bin/python3.12" "$python"/lib/python3.12/lib-dynload/*.so; do
      strip "$file" -o "$file.stripped" && mv "$file.stripped" "$file"
    done
  fi
  sed "s|@PREFIX@|$python|" "$overlay/python.BUILD" >"$python/BUILD.bazel"
  sed -i 's|^register_toolchains(.*|register_toolchains("//packaged:toolchain")|' "$python/../MODULE.bazel"
  mkdir "$dir/modules/zstd"
  cp "$python"/include/{zstd,zstd_errors}.h "$python/lib/libzstd.a" "$dir/modules/zstd"
  cp "$overlay/zstd.BUILD" "$dir/modules/zstd/BUILD.bazel"
  printf 'module(name = "zstd")\nbazel_dep(name = "rules_cc")\n' >"$dir/modules/zstd/MODULE.bazel"

  # No option here may change how a build compiles: a consumer must fail as it would with the Central Registry.
  {
    echo "common --noenable_workspace --lockfile_mode=off '--registry=file://${dir// /%20}/empty_registry'"
    for module in "$dir"/modules/*; do echo "common '--override_module=${module##*/}=$module'"; done
    echo "# Bazel 7's sandbox would hide a module that is overridden to a folder in /tmp."
    echo "common --sandbox_add_mount_pair=/tmp"
  } >"$dir/bazelrc"
}

# Sets $modules to the folder that holds the rc file, and each module under modules/.
use_modules() {
  modules=$cache/modules-$(fingerprint "$tools/setup/packages.sh" "$tools"/setup/overlay/*)
  once "$modules" install_modules
}

run_packaged_bazel() {
  local bazel
  bazel=$cache/bazel-$(<"$tools/../.bazelversion")
  once "$bazel" install_bazel
  use_modules
  export JAVA_HOME=$bazel/prefix/lib/jvm
  # bin/bazel is a wrapper that splits arguments at spaces.
  [[ $* != --version ]] || exec "$bazel/prefix/bin/bazel-real" --version
  # This build finds its own libraries only from under that output root.
  exec "$bazel/prefix/bin/bazel-real" "--output_user_root=$bazel/prefix/share/bazel" "--bazelrc=$modules/bazelrc" "$@"
}
