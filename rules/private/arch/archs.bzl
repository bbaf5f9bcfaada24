"""Arch names, and which are wanted.

tools/kernel_embed/arch has the same rules, and tests/data/matching.txt holds both to them.
"""

load(":tables.bzl", "AMD", "APIS", "NVIDIA", "NVIDIA_FAMILY_EXCEPTIONS")

visibility(["//rules/...", "//tests/..."])

# Marks a processor as newer than our table, and so no typo.
_NEW = "new:"

def _target(text):
    processor, _, settings = text.partition(":")
    kind, _, version = processor.partition("_")
    suffix = version[-1] if version.endswith(("a", "f")) else ""
    digits = version.removesuffix(suffix)
    is_nvidia = kind in ("sm", "compute") and digits.isdigit() and len(digits) in (2, 3)
    return struct(
        processor = processor,
        features = {setting[:-1]: setting[-1:] for setting in settings.split(":") if setting},
        sm = int(digits) if is_nvidia else 0,
        suffix = suffix,
        ptx = kind == "compute",
    )

def _is_known(target):
    if target.sm:
        return target.sm in NVIDIA and target.suffix in NVIDIA[target.sm]
    return target.processor in AMD or target.processor in APIS

def _is_processor(target):
    name = target.processor
    numbered = len(name) in (6, 7) and name[3:-1].isdigit() and name[-1] in "0123456789abcdef"
    return target.sm > 0 or (name.startswith("gfx") and (numbered or name.endswith("-generic")))

def _family(sm):
    return NVIDIA_FAMILY_EXCEPTIONS.get(sm, sm // 10)

def _runs(code, device):
    if code.sm and device.sm:
        if code.suffix == "a":
            return code.sm == device.sm
        crosses_families = code.ptx and not code.suffix
        return code.sm <= device.sm and (crosses_families or _family(code.sm) == _family(device.sm))
    generic = AMD[device.processor].generic if device.processor in AMD else ""
    return code.processor in (device.processor, generic) and all([
        device.features.get(feature, setting) == setting
        for feature, setting in code.features.items()
    ])

def is_wanted(arch, devices):
    """Whether a listed device can run code for `arch`. An empty list wants everything."""
    return not devices or arch in APIS or any([_runs(_target(arch), _target(d)) for d in devices])

def is_folder_wanted(folder, devices):
    """Whether every arch folder in the path `folder` is wanted."""
    return all([is_wanted(part, devices) for part in folder.split("/") if _is_processor(_target(part))])

def _edit_distance(a, b):
    row = list(range(len(b) + 1))
    for i, x in enumerate(a.elems()):
        previous, row = row, [i + 1]
        for j, y in enumerate(b.elems()):
            row.append(min(previous[j + 1] + 1, row[j] + 1, previous[j] + int(x != y)))
    return row[-1]

def _nearest(word):
    """Of equally near names, the one with most of the same characters, and then the newest."""
    names = list(APIS) + ["sm_%d" % sm for sm in NVIDIA] + list(AMD)
    word = word[:40]
    ordered = "".join(sorted(word.elems()))
    return min(reversed(names), key = lambda name: (
        _edit_distance(word, name) + _edit_distance(ordered, "".join(sorted(name.elems())))
    ))

def _nvidia_spelling(word):
    """Also takes sm90, and 9.0 or 9.0+PTX as in TORCH_CUDA_ARCH_LIST."""
    version = word.removesuffix("+ptx").removeprefix("sm").replace(".", "")
    return "sm_" + version if version[:1].isdigit() else word

def canonical(word, context):
    """Checks one arch name against the table, and fails on a typo.

    Args:
      word: An arch name as a person wrote it.
      context: Where they wrote it, for the message.

    Returns:
      The name in lower case, with its features in order.
    """
    word = word.strip().lower()
    parts = word.removeprefix(_NEW).split(":")
    processor, settings = _nvidia_spelling(parts[0]), sorted(parts[1:])
    target = _target(processor)
    if not (_is_known(target) or (word.startswith(_NEW) and _is_processor(target))):
        fail("%s: '%s' is no known architecture; the nearest is '%s'. Correct it, or write '%s' for a processor newer than our table." %
             (context, word, _nearest(processor), _NEW + processor))
    supported = ("sramecc", "xnack") if processor.startswith("gfx") else ()
    if processor in AMD:
        supported = AMD[processor].features
    valid = [feature + sign for feature in supported for sign in ("+", "-")]
    if [s for s in settings if s not in valid] or len({s[:-1]: None for s in settings}) < len(settings):
        fail("%s: '%s' has a feature that %s lacks, or has one twice. It takes: %s." %
             (context, word, processor, ", ".join(valid) or "none"))
    return ":".join([processor] + settings)

def parse_devices(items, context):
    """Reads a device list as people paste it.

    Args:
      items: Strings, each with any number of names.
      context: Where they were written, for messages.

    Returns:
      The devices in canonical form, sorted and each once.
    """
    text = " ".join(items)
    for separator in ",;\"'\t\r\n".elems():
        text = text.replace(separator, " ")
    devices = {}
    for name in [canonical(word, context) for word in text.split(" ") if word]:
        target = _target(name)
        if target.sm:
            devices["sm_%d" % target.sm] = None
        else:
            # A generic processor stands for its family.
            family = [p for p, row in AMD.items() if row.generic == target.processor]
            for processor in family or [target.processor]:
                devices[processor + name[len(target.processor):]] = None
    return sorted(devices)

def wanted_archs(ctx, devices):
    """The attribute `archs` of a rule that compiles, narrowed to the listed devices."""
    archs = {canonical(arch, "%s: archs" % ctx.label): None for arch in ctx.attr.archs}
    return [arch for arch in archs if is_wanted(arch, devices)]

def all_archs():
    """Every arch in the table.

    Returns:
      Names in canonical form, with every setting of their features.
    """
    archs = list(APIS)
    for processor, row in AMD.items():
        names = [processor]
        for feature in row.features:
            names += ["%s:%s%s" % (name, feature, sign) for name in names for sign in ("+", "-")]
        archs += names
    for sm, suffixes in NVIDIA.items():
        for suffix in [""] + list(suffixes.elems()):
            archs += ["sm_%d%s" % (sm, suffix), "compute_%d%s" % (sm, suffix)]
    return archs
