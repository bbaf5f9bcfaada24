"""select() conditions on the arch flag."""

load(":archs.bzl", "all_archs", "canonical", "is_wanted", "parse_devices")
load(":flags.bzl", "ARCHS_ATTR", "listed_devices")

visibility("//rules/...")

def _arch_state_impl(ctx):
    devices = listed_devices(ctx)
    arch = canonical(ctx.attr.arch, str(ctx.label))
    if ctx.attr.only:
        # gfx942:xnack- is still a gfx942.
        own = parse_devices([ctx.attr.arch], str(ctx.label))
        names = [device.partition(":")[0] for device in devices]
        holds = devices == own or (len(devices) > 0 and all([[name] == own for name in names]))
    else:
        holds = is_wanted(arch, devices)
    return [config_common.FeatureFlagInfo(value = str(holds))]

# A config_setting can only compare a flag with a constant, so this computes a flag to compare.
_arch_state = rule(
    implementation = _arch_state_impl,
    attrs = {"arch": attr.string(), "only": attr.bool()} | ARCHS_ATTR,
)

def arch_condition(name, arch, only = False, **kwargs):
    """Declares a `config_setting` like those in `//rules/arch`, for a processor newer than our table.

    Args:
      name: The condition's name.
      arch: Such as `"new:gfx1300"`.
      only: Whether it holds only when that is the sole device listed, and not whenever it is wanted.
      **kwargs: Common attributes, such as `visibility`.
    """
    _arch_state(name = name + ".state", arch = arch, only = only, tags = ["manual"], visibility = ["//visibility:private"])
    native.config_setting(name = name, flag_values = {name + ".state": "True"}, **kwargs)

def condition_name(arch):
    """A label cannot hold a colon, so gfx90a:xnack- is gfx90a_xnack-."""
    return arch.replace(":", "_")

# buildifier: disable=unnamed-macro
def declare_conditions():
    for arch in all_archs():
        arch_condition(name = condition_name(arch), arch = arch)
        if not arch.startswith(("compute_", "lto_")) and not arch.endswith("-generic"):
            arch_condition(name = "only_" + condition_name(arch), arch = arch, only = True)
