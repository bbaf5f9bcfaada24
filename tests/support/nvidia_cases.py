"""Seeded PTX modules and fatbins, some sound and some not, for ptxas and the real driver to judge."""

import tempfile
from pathlib import Path

from tests.support import compilers, run

VERSIONS = [
    f"{major}.{minor}"
    for major, minors in ((6, 6), (7, 9), (8, 9), (9, 1))
    for minor in range(minors)
]
_EXTERNS = ["vprintf", "malloc", "__assertfail", "cudaGraphLaunch", "helper", "__cudaCDP2Malloc"]
_SIZES = [16, 49152, 49156, 81920, 101376, 101380, 232448, 232452]


def module(version, sm, declarations="", body="", names=("k",)):
    kernels = "".join(f".visible .entry {name}() {{\n{body}\nret;\n}}\n" for name in names)
    return f".version {version}\n.target sm_{sm}\n.address_size 64\n{declarations}\n{kernels}"


def random_module(rng, sm):
    """Its kernel is `k`."""
    declarations, body = "", ""
    if rng.random() < 0.4:
        name = rng.choice(_EXTERNS)
        declarations += f".extern .func {name}();\n"
        use = rng.choice(["kernel", "uncalled function", "none"])
        if use == "kernel":
            body += f"call {name}, ();\n"
        elif use == "uncalled function":
            declarations += f".func spare() {{ call {name}, (); ret; }}\n"
    if rng.random() < 0.3:
        declarations += ".func later();\n.func first() { call later, (); ret; }\n"
        declarations += rng.choice([".func later() { ret; }\n", ""])
    if rng.random() < 0.2:
        declarations += ".extern .global .u32 counter;\n"
        body += "st.global.u32 [counter], 1;\n"
    if rng.random() < 0.5:
        declarations += f".shared .align 4 .b8 tile[{rng.choice(_SIZES)}];\n"
        body += rng.choice(["st.volatile.shared.u32 [tile], 1;\n"] * 3 + [""])
    return module(rng.choice([*VERSIONS, *["9.0"] * 30]), sm, declarations, body)


def fatbin(images, mode="none"):
    """Each image is a kind, `elf` or `ptx`, its target's number, and its PTX."""
    with tempfile.TemporaryDirectory() as folder:
        flags = []
        for number, (kind, sm, text) in enumerate(images):
            path = Path(folder, f"{number}.{kind}")
            data = compilers.ptxas(text, f"-arch=sm_{sm}") if kind == "elf" else text.encode()
            path.write_bytes(data)
            flags.append(f"--image3=kind={kind},sm={sm},file={path}")
        tool = compilers.cuda_tool("nvcc").with_name("fatbinary")
        if mode != "none":
            flags.append("--compress-all")
        run(tool, "-64", f"--compress-mode={mode}", f"--create={folder}/out", *flags)
        return Path(folder, "out").read_bytes()


def random_fatbin(rng):
    """Each image has some of the kernels `a`, `b` and `c`. Some of the PTX is too old to load."""
    images = []
    for _ in range(rng.randrange(1, 5)):
        kind, sm = (
            rng.choice(["elf", "ptx", "ptx"]),
            rng.choice(["75", "80", "89", "90", "90a", "100"]),
        )
        version = "7.0" if kind == "ptx" and rng.random() < 0.15 else "9.0"
        images.append((kind, sm, module(version, sm, names=rng.sample("abc", rng.randrange(1, 4)))))
    return fatbin(images, rng.choice(["none", "speed"]))
