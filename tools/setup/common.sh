# Helpers for tools/bazelw and tools/run_tests. Source this file with $tools set to the tools
# folder.

cache=${KERNEL_EMBED_CACHE:-${XDG_CACHE_HOME:-${HOME:?set HOME or KERNEL_EMBED_CACHE}/.cache}/rules_kernel_embed}
[[ $cache == /* ]] || cache=$PWD/$cache

say() { printf '%s: %s\n' "${0##*/}" "$*" >&2; }
die() { say "$@"; exit 1; }
have() { command -v "$1" >/dev/null 2>&1; }

# fingerprint FILE...: prints a short name that changes with the files' contents.
fingerprint() { cat "$@" | cksum | cut -d' ' -f1; }

# once DIR FUNCTION: calls FUNCTION to fill DIR, unless an earlier run has already done so.
# The stamp is written last, so an interrupted run starts over. The lock is released when the
# process that holds it exits.
once() {
  local dir=$1 fill=$2
  [[ -e $dir/.done ]] && return
  mkdir -p "$(dirname "$dir")"
  (
    if have flock; then
      flock -n 9 || { say "waiting for another run to set up $dir"; flock 9; }
    else
      perl -e 'open my $lock, ">&=", 9 or die $!; flock $lock, 2 or die $!'
    fi
    [[ -e $dir/.done ]] && exit
    rm -rf "$dir"
    mkdir "$dir"
    # Standard input and output belong to the command that the user asked for.
    "$fill" "$dir" </dev/null >&2
    touch "$dir/.done"
  ) 9>"$dir.lock"
}

conda_client() { command -v micromamba || command -v mamba || command -v conda; }

# conda_create PREFIX PACKAGE...
conda_create() {
  local prefix=$1
  shift
  "$(conda_client)" create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$@"
}

# unpack_forky DIR download|install PACKAGE...: unpacks packages from Debian's forky suite into DIR.
# `download` takes only the named packages, and `install` also takes their dependencies.
# apt uses a private state folder, so it leaves the system untouched but still checks signatures.
unpack_forky() {
  local dir=$1 state=$1/.apt verb=$2 mirror
  shift 2
  # shellcheck disable=SC2016
  mirror=$(apt-get indextargets --no-release-info --format '$(RELEASE) $(REPO_URI)' |
    awk '$2 ~ /\/debian\/?$/ && !found++ { print $2 }')
  [[ -n $mirror ]] || die "apt has no Debian mirror configured. Add one to /etc/apt/sources.list."
  mkdir -p "$state"/{lists/partial,cache/archives/partial}
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror forky main" >"$state/sources.list"
  local options=(
    -qq -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=/dev/null
    -o "Dir::State::Lists=$state/lists" -o Dir::State::status=/dev/null -o "Dir::Cache=$state/cache"
    -o "APT::Sandbox::User=$(id -un)" -o Acquire::Retries=3
  )
  apt-get "${options[@]}" --error-on=any update ||
    die "apt could not read Debian's forky suite. If a key is missing, upgrade debian-archive-keyring."
  (cd "$state/cache/archives" && apt-get "${options[@]}" --download-only --no-install-recommends "$verb" "$@")
  for deb in "$state"/cache/archives/*.deb; do dpkg -x "$deb" "$dir"; done
  rm -rf "$state"
}
