# The mode for machines with internet access: bazelisk, .bazelversion and the Central Registry.

bazelisk_version=1.28.1

case $(uname -s) in
  # Git Bash, MSYS2 and Cygwin.
  *_NT-*)
    bazelisk_os=windows exe=.exe
    # Git Bash and MSYS2 would rewrite a label such as //pkg:name as if it were a path.
    export MSYS2_ARG_CONV_EXCL=${MSYS2_ARG_CONV_EXCL-*}
    ;;
  Darwin) bazelisk_os=darwin exe= ;;
  *) bazelisk_os=linux exe= ;;
esac

# fetch_bazelisk DIR: downloads DIR/bazelisk$exe from npm, or else from bazelisk's GitHub releases.
fetch_bazelisk() {
  local cpu bazelisk=$1/bazelisk$exe
  case $(uname -m) in x86_64) cpu=amd64 ;; *) cpu=arm64 ;; esac
  if have npm && (cd "$1" && npm pack --silent "@bazel/bazelisk@$bazelisk_version" >/dev/null); then
    tar -xzOf "$1"/*.tgz "package/bazelisk-${bazelisk_os}_$cpu$exe" >"$bazelisk" && rm "$1"/*.tgz
  else
    have curl && curl -fsSL --connect-timeout 10 \
      "https://github.com/bazelbuild/bazelisk/releases/download/v$bazelisk_version/bazelisk-$bazelisk_os-$cpu$exe" \
      >"$bazelisk"
  fi && chmod +x "$bazelisk"
}

# set_up_bazelisk DIR: succeeds if bazelisk can download Bazel, which is the test for internet access.
set_up_bazelisk() {
  local bazelisk
  if ! bazelisk=$(command -v bazelisk); then
    say "fetching bazelisk $bazelisk_version"
    fetch_bazelisk "$1" || return 1
    bazelisk=$1/bazelisk$exe
  fi
  say "checking whether bazelisk can download Bazel"
  if ! (cd "$tools/.." && "$bazelisk" --version) >"$1/probe.log" 2>&1; then
    say "bazelisk cannot download Bazel (see $1/probe.log); remove $1 to try again"
    return 1
  fi
}

install_bazelisk() { fetch_bazelisk "$1" || die "could not fetch bazelisk. Put it on PATH."; }

run_bazelisk() {
  have bazelisk && exec bazelisk "$@"
  [[ -x $cache/mode/bazelisk$exe ]] && exec "$cache/mode/bazelisk$exe" "$@"
  once "$cache/bazelisk" install_bazelisk
  exec "$cache/bazelisk/bazelisk$exe" "$@"
}
