# The mode for machines with internet access: bazelisk, .bazelversion and the Central Registry.

bazelisk_version=1.28.1

# fetch_bazelisk DIR: leaves DIR/bazelisk, from npm or else from the project's releases.
fetch_bazelisk() {
  local os cpu
  os=$(uname -s | tr '[:upper:]' '[:lower:]')
  case $(uname -m) in x86_64) cpu=amd64 ;; *) cpu=arm64 ;; esac
  if have npm && (cd "$1" && npm pack --silent "@bazel/bazelisk@$bazelisk_version" >/dev/null); then
    tar -xzOf "$1"/*.tgz "package/bazelisk-${os}_$cpu" >"$1/bazelisk" && rm "$1"/*.tgz
  else
    have curl && curl -fsSL --connect-timeout 10 -o "$1/bazelisk" \
      "https://github.com/bazelbuild/bazelisk/releases/download/v$bazelisk_version/bazelisk-$os-$cpu"
  fi && chmod +x "$1/bazelisk"
}

# set_up_bazelisk DIR: succeeds if bazelisk can download Bazel, which is the test for internet access.
set_up_bazelisk() {
  local bazelisk
  if ! bazelisk=$(command -v bazelisk); then
    say "fetching bazelisk $bazelisk_version"
    fetch_bazelisk "$1" || return 1
    bazelisk=$1/bazelisk
  fi
  say "checking whether bazelisk can download Bazel"
  if ! (cd "$tools/.." && "$bazelisk" --version) >"$1/probe.log" 2>&1; then
    say "it cannot (see $1/probe.log); remove $1 to try again"
    return 1
  fi
}

install_bazelisk() { fetch_bazelisk "$1" || die "could not fetch bazelisk. Put it on PATH."; }

run_bazelisk() {
  have bazelisk && exec bazelisk "$@"
  [[ -x $cache/mode/bazelisk ]] && exec "$cache/mode/bazelisk" "$@"
  once "$cache/bazelisk" install_bazelisk
  exec "$cache/bazelisk/bazelisk" "$@"
}
