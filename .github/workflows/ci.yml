name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  everything:
    runs-on: ubuntu-latest
    container: debian:12
    steps:
      - run: apt-get update && apt-get install --yes bzip2 ca-certificates curl git
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      # The checkout belongs to another user than the container's.
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run

  smoke:
    runs-on: ubuntu-latest
    strategy:
      matrix:
        bazel: [7.7.1, 8.x, 9.0.0]
    env:
      USE_BAZEL_VERSION: ${{ matrix.bazel }}
    steps:
      - uses: actions/checkout@v4
      - run: ../../tools/bazelw test //...
        working-directory: tests/smoke
