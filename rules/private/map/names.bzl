"""C++ names for a map."""

load("//rules/private/arch:tables.bzl", "ABI", "GLOBAL_NAMES", "KEYWORDS")

visibility(["//rules/...", "//tests/..."])

_WORD_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

def identifier(name):
    cleaned = "".join([c if c in _WORD_CHARACTERS else "_" for c in name.elems()])
    return "_" + cleaned if cleaned[:1].isdigit() else cleaned

def unique_name(text):
    """Makes an identifier from the 64-bit FNV-1a hash of `text`. Starlark's hash() is too weak: "Aa" and "BB" collide.

    Args:
      text: A text that distinguishes this map from all others.

    Returns:
      A name for the map's inline namespace, symbols and files. It differs between versions of the ABI.
    """
    state = 0xcbf29ce484222325
    for character in ("%d %s" % (ABI, text)).elems():
        state = ((state ^ hash(character)) * 0x100000001b3) & 0xffffffffffffffff
    return "ke_%x" % state

def name_fault(parts):
    """Says why a name cannot be used in C++. Clashes with libc's names are left to the generator.

    Args:
      parts: The name, split at each `::`.

    Returns:
      The reason, as the end of a sentence about the name, or None if the name is usable.
    """
    for part in parts:
        if not part or identifier(part) != part:
            return "is not a C++ name"
        if part in KEYWORDS:
            return "contains '%s', which is a C++ keyword or a common macro" % part
    if parts[0] in GLOBAL_NAMES:
        return "starts with '%s', a name that C++ or the runtime already uses" % parts[0]
    return None
