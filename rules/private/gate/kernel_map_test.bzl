"""kernel_map_test."""

load(":rules.bzl", "kernel_baseline", "kernel_gate_test")

visibility("//rules/...")

# Of Bazel's common attributes, those that the target `<name>.update` needs too.
_SHARED = ("compatible_with", "restricted_to", "target_compatible_with", "visibility")

def _is_missing(baseline):
    """Whether a file of this package is yet to be written. As an input, it would fail the build."""
    if type(baseline) == "select":
        return False
    label = native.package_relative_label(baseline)
    is_ours = label == native.package_relative_label(":" + label.name)
    return is_ours and not native.glob([label.name], allow_empty = True)

def kernel_map_test(
        name,
        map,
        devices = [],
        names = [],
        waivers = [],
        key_prefix = "",
        baseline = None,
        max_stored_bytes = None,
        runtimes = [],
        variants = [],
        by_key = False,
        **kwargs):
    """A test that a map serves its devices and runtimes, keeps to a baseline and fits a budget.

    It needs no GPU, and runs no program of the target platform. With a baseline,
    `bazel run <name>.update` writes that file. See docs/releasing.md.

    Args:
      name: The test's name.
      map: A map, or a library or program that has one among its `deps`.
      devices: On each of these, every kernel name must resolve. Written as for the arch flag.
      names: Patterns such as `fmha_*`, which narrow the names that must resolve.
      waivers: Known gaps and ties, each `NAME@DEVICE` or `NAME`. Both parts are patterns.
      key_prefix: As in `resolve`. Only the names under it are checked.
      baseline: A source file, which need not exist yet. The test fails for a change that would break
        a caller of one of its kernels. It also records the known gaps, which then do not fail.
      max_stored_bytes: A budget for the blobs as stored: a number, or a string such as `"64MiB"`.
      runtimes: The oldest versions that the release supports, such as `cuda=12.4` or `rocm=6.2`.
        Code that needs a newer one fails.
      variants: Folders, such as `MI300`, that each hold files for some of the devices of one arch.
        Every name must resolve in each of them.
      by_key: Judges files by their keys, for a program that uses `find` and not `resolve`.
      **kwargs: Common attributes of tests.
    """
    coverage = {
        "by_key": by_key,
        "devices": devices,
        "key_prefix": key_prefix,
        "names": names,
        "variants": variants,
        "waivers": waivers,
    }
    if baseline:
        kernel_baseline(
            name = name + ".update",
            map = map,
            baseline = baseline,
            tags = ["manual"],
            testonly = True,
            **(coverage | {key: kwargs[key] for key in _SHARED if key in kwargs})
        )
    kernel_gate_test(
        name = name,
        map = map,
        runtimes = runtimes,
        baseline = baseline if baseline and not _is_missing(baseline) else None,
        has_baseline = bool(baseline),
        # As a string, since an attribute's int ends at 2 GiB.
        max_stored_bytes = str(max_stored_bytes) if type(max_stored_bytes) == "int" else max_stored_bytes,
        **({"size": "small"} | coverage | kwargs)
    )
