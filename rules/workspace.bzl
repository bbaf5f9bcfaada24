"""Setup for builds that use WORKSPACE instead of Bzlmod."""

# buildifier: disable=unnamed-macro
def kernel_embed_setup():
    """Registers the generator's toolchain. Call it in `WORKSPACE`, as docs/guides/setup.md shows."""
    native.register_toolchains(str(Label("//tools:generator_toolchain")))
