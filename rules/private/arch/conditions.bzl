"""select() conditions on the arch flag."""

load(":archs.bzl", "all_archs", "canonical", "is_wanted", "parse_devices")
load(":flags.bzl", "ARCHS_ATTR", "listed_devices")

visibility("//rules/...")

def _arch_state_impl(ctx):
    devices = listed_devices(ctx)
    arch = canonical(ctx.attr.arch, str(ctx.label))
    if ctx.attr.only:
        # Features are ignored here, because gfx942:xnack- is still a gfx942.
        own = parse_devices([ctx.attr.arch], str(ctx.label))
        names = [device.partition(":")[0] for device in devices]
        holds = devices == own or (len(devices) > 0 and all([[name] == own for name in names]))
    else:
        holds = is_wanted(arch, devices)
    return [config_common.FeatureFlagInfo(value = str(holds))]

# A config_setting can only compare a flag with a constant, so this rule computes a flag to compare.
_arch_state = rule(
    implementation = _arch_state_impl,
    attrs = {"arch": attr.string(), "only": attr.bool()} | ARCHS_ATTR,
)

def arch_condition(name, arch, only = False, **kwargs):
    """Declares a `config_setting` like those in `//rules/arch`, for a processor that is too new for this release to know.

    Args:
      name: The condition's name.
      arch: The arch that the condition tests for, such as `"new:gfx1300"`.
      only: If true, the condition matches only when `arch` is the only device that the arch flag lists. If
        false, it matches whenever the arch flag wants `arch`.
      **kwargs: Common attributes, such as `visibility`.
    """
    _arch_state(name = name + ".state", arch = arch, only = only, tags = ["manual"], visibility = ["//visibility:private"])
    native.config_setting(name = name, flag_values = {name + ".state": "True"}, **kwargs)

def condition_name(arch):
    """The name of an arch's condition. A target name cannot contain a colon, so gfx90a:xnack- becomes gfx90a_xnack-."""
    return arch.replace(":", "_")

# buildifier: disable=unnamed-macro
def declare_conditions():
    for arch in all_archs():
        arch_condition(name = condition_name(arch), arch = arch)
        if not arch.startswith(("compute_", "lto_")) and not arch.endswith("-generic"):
            arch_condition(name = "only_" + condition_name(arch), arch = arch, only = True)
