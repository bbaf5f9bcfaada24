name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: write

jobs:
  release:
    runs-on: ubuntu-latest
    env:
      GH_TOKEN: ${{ github.token }}
      RELEASE_URL: ${{ github.server_url }}/${{ github.repository }}/releases/download/${{ github.ref_name }}
    steps:
      - uses: actions/checkout@v4
      - name: Build the archive and its notes
        run: |
          { echo '```starlark'; tools/release dist; echo '```'; } >notes.md
      # The file exists only if the tag is the module's version.
      - run: gh release create "$GITHUB_REF_NAME" "dist/rules_kernel_embed-${GITHUB_REF_NAME#v}.tar.gz" --notes-file notes.md
