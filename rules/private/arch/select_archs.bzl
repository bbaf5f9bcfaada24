"""The select_archs function."""

load(":archs.bzl", "canonical", "needs_new")
load(":conditions.bzl", "condition_name")

visibility("//rules/...")

def _condition(arch):
    if type(arch) == "Label" or arch.startswith((":", "//", "@")):
        return native.package_relative_label(arch)
    if needs_new(arch):
        fail(("select_archs: '%s' is not a known architecture, so it has no predefined condition. Correct the name, or declare " +
              "arch_condition(name = \"wanted\", arch = \"new:%s\") and use \":wanted\" as the key.") % (arch, arch.removeprefix("new:")))
    return Label("//rules/arch:" + condition_name(canonical(arch, "select_archs")))

# buildifier: disable=unnamed-macro
def select_archs(by_arch):
    """Selects the items of every arch that the arch flag wants, without duplicates and in the order written.

    docs/guides/architectures.md has an example.

    Args:
      by_arch: A dict whose values are lists of items. Each key is an arch, the label of an `arch_condition`,
        or a tuple of archs and labels.

    Returns:
      A configurable list.
    """
    wanting = {}
    for archs, items in by_arch.items():
        conditions = {_condition(arch): None for arch in (archs if type(archs) == "tuple" else [archs])}
        if type(items) != "list":
            fail("select_archs: the value for %s is a %s, but it must be a list." % (repr(archs), type(items)))
        for item in items:
            # ":a.co" and "a.co" name the same file.
            identity = item.removeprefix(":") if type(item) == "string" else item
            wanting.setdefault(identity, (item, {}))[1].update(conditions)

    runs = []
    for item, conditions in wanting.values():
        if not runs or runs[-1][0] != conditions:
            runs.append((conditions, []))
        runs[-1][1].append(item)

    # Several branches of a select() may match at once if their values are equal.
    result = []
    for conditions, items in runs:
        result += select({condition: items for condition in conditions} | {"//conditions:default": []})
    return result
