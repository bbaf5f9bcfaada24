"""SPIR-V for the tests of its filter."""

import functools
import struct

from tests.support import compilers

_ID_BOUND = 5000


@functools.cache
def variant(number):
    """A real shader. Each has one constant more than the last, which renumbers its ids."""
    extra = "".join(f"x[{n}] += {n}.5;" for n in range(number))
    body = "".join(f"x[i + {n}] = sin(x[{n * 7}]) * x[i - {n}];" for n in range(60))
    source = f"""#version 450
layout(binding = 0) buffer B {{ float x[]; }};
void main() {{ {extra} uint i = gl_GlobalInvocationID.x; {body} }}
"""
    return compilers.compile_text(".comp", source, "glslangValidator", "-V")


def random_words(rng):
    """A header and whole instructions, with operands at the edges of each of the filter's cases."""
    bound = rng.choice([0, 17, _ID_BOUND, 0xFFFFFFFF])
    words = [0x07230203, rng.getrandbits(32), 0xFFFFFFFF, bound, rng.getrandbits(32)]
    edges = [0, 15, 16, bound, max(bound - 1, 0), 0x7FFFFFFF, 0x80000000, 0xFFFFFFFE, 0xFFFFFFFF]
    for _ in range(rng.randrange(60)):
        choices = [*edges, *rng.choices(range(120), k=20), rng.getrandbits(32)]
        operands = rng.choices(choices, k=rng.randrange(8))
        words += [len(operands) + 1 << 16 | rng.choice([0, 61, 0xFFFF]), *operands]
    return struct.pack(f"<{len(words)}I", *words)
