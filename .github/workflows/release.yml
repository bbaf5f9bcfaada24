# docs/internals/development.md says what each job needs.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  release:
    runs-on: ubuntu-latest
    permissions:
      contents: write
    env:
      GH_TOKEN: ${{ github.token }}
      RELEASE_URL: ${{ github.server_url }}/${{ github.repository }}/releases/download/${{ github.ref_name }}
    steps:
      - uses: actions/checkout@v4
      - name: Build the archive and its notes
        run: |
          { echo '```starlark'; tools/release dist; echo '```'; } >notes.md
      - name: Build the wheel and the source package
        run: pipx run build --outdir pypi
      - uses: actions/upload-artifact@v4
        with:
          name: pypi
          path: pypi/
      # These files exist only if the tag is the version of both the module and the package.
      - name: Publish the release
        run: |
          version=${GITHUB_REF_NAME#v}
          gh release create "$GITHUB_REF_NAME" --notes-file notes.md "dist/rules_kernel_embed-$version.tar.gz" \
            "pypi/kernel_embed-$version.tar.gz" "pypi/kernel_embed-$version-py3-none-any.whl"

  registry:
    needs: release
    if: vars.BCR_FORK != ''
    permissions:
      contents: write
    uses: bazel-contrib/publish-to-bcr/.github/workflows/publish.yaml@v1.4.2
    with:
      tag_name: ${{ github.ref_name }}
      registry_fork: ${{ vars.BCR_FORK }}
      # The registry accepts attestations only of an archive that bazel-contrib's own workflow built.
      attest: false
    secrets:
      publish_token: ${{ secrets.BCR_PUBLISH_TOKEN }}

  pypi:
    needs: release
    if: vars.PUBLISH_TO_PYPI == 'true'
    runs-on: ubuntu-latest
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: pypi
          path: dist/
      - uses: pypa/gh-action-pypi-publish@release/v1
