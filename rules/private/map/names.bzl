"""C++ names for a map."""

load("//rules/private/arch:tables.bzl", "GLOBAL_NAMES", "KEYWORDS")
load("//rules/private/toolchains:generator.bzl", "problem")

visibility(["//rules/...", "//tests/..."])

_WORD_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

def identifier(name):
    cleaned = "".join([c if c in _WORD_CHARACTERS else "_" for c in name.elems()])
    return "_" + cleaned if cleaned[:1].isdigit() else cleaned

def unique_name(text):
    """An identifier from the 64-bit FNV-1a hash of `text`. hash() is too weak: "Aa" equals "BB".

    Args:
      text: What tells this map from all others.

    Returns:
      A name for its inline namespace, symbols and files.
    """
    state = 0xcbf29ce484222325
    for character in text.elems():
        state = ((state ^ hash(character)) * 0x100000001b3) & 0xffffffffffffffff
    return "ke_%x" % state

def namespace_problems(namespace):
    """Checks the attribute `namespace`.

    Args:
      namespace: Its value, or the default.

    Returns:
      A list of at most one problem.
    """
    parts = namespace.split("::")
    for part in parts:
        if not part or identifier(part) != part:
            cause = "is no C++ name"
        elif part in KEYWORDS:
            cause = "holds '%s', a C++ keyword or common macro" % part
        elif parts[0] in GLOBAL_NAMES:
            cause = "starts with '%s', a name that libc or the runtime has taken" % parts[0]
        else:
            continue
        return [problem("the namespace '%s' %s" % (namespace, cause), "set the attribute `namespace` to another name")]
    return []
