"""The globs of `include`, `formats` and info files."""

from __future__ import annotations


def is_literal(glob: str) -> bool:
    return not any(mark in glob for mark in "*?[")


def matches(glob: str, path: str) -> bool:
    """Whether the glob matches the end of `path`, in whole components. ** spans folders."""
    pattern, parts = glob.strip("/").split("/"), path.split("/")
    if not _matches_part(pattern[-1], parts[-1]):
        return False
    if len(pattern) == 1:
        return True
    reached = set(range(len(parts)))
    for piece in pattern:
        if piece == "**":
            reached = set(range(min(reached, default=len(parts) + 1), len(parts) + 1))
        else:
            reached = {
                at + 1 for at in reached if at < len(parts) and _matches_part(piece, parts[at])
            }
    return len(parts) in reached


def _matches_part(piece: str, part: str) -> bool:
    # The usual glob needs no regular expressions, which are slow to import.
    if piece[:1] == "*" and is_literal(piece[1:]):
        return part.endswith(piece[1:])
    import fnmatch

    return fnmatch.fnmatchcase(part, piece)
