"""Joins the contents of shards into one map, and checks what no single shard can."""

from __future__ import annotations

from .errors import InputError, InputErrors
from .model import Entry, Index
from .packer import MAX_EMBEDDED, too_large


def join(
    label: str,
    namespace: str,
    listings: list[Index],
    members: list[Index],
    info_files: list[str],
    allow_empty: bool,
    narrowed: bool,
) -> Index:
    """`narrowed` says that an arch list has dropped entries, so nothing is required to be there."""
    entries = [entry for listing in listings for entry in listing.entries]
    index = Index(label, entries, [s for listing in listings for s in listing.shards], namespace)
    errors = _clashes(index, members)
    if info_files:
        from . import info

        unused = info.apply(info.load(tuple(info_files)), entries)
        errors += [] if narrowed else [statement.matches_nothing() for statement in unused]
    if not (entries or allow_empty or narrowed or any(member.entries for member in members)):
        errors.append(InputError("the map is empty", "check srcs and include, or set allow_empty"))
    size = sum(s.size for map in (index, *members) for s in map.shards if not s.file)
    if size > MAX_EMBEDDED:
        errors.append(too_large(size))
    if errors:
        raise InputErrors(errors)
    return index


def _clashes(index: Index, members: list[Index]) -> list[InputError]:
    errors = []
    own: dict[str, Entry] = {}
    for entry in index.entries:
        first = own.setdefault(entry.key, entry)
        if first is not entry:
            cause = f"has the key '{entry.key}', and so has {first.origin}"
            errors.append(
                InputError(cause, "rename one, or put it in a map with a prefix", entry.origin)
            )
    theirs: dict[str, tuple[Index, Entry]] = {}
    for member in members:
        for entry in member.entries:
            owner, first = (
                (index, own[entry.key])
                if entry.key in own
                else theirs.setdefault(entry.key, (member, entry))
            )
            if (first.extent.size, first.extent.crc) != (entry.extent.size, entry.extent.crc):
                cause = f"{owner.label} and {member.label} have different files under the key '{entry.key}'"
                errors.append(InputError(cause, "give one of the two a prefix"))
            elif first is not entry and _information(first) != _information(entry):
                cause = f"{owner.label} and {member.label} say different things of '{entry.key}'"
                errors.append(InputError(cause, "keep the file in one of them, with its info"))
    return errors


def _information(entry: Entry) -> object:
    from .manifest import describe_kernel

    return [describe_kernel(kernel) for kernel in entry.kernels]
