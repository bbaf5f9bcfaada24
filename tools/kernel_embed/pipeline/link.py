"""Joins shard listings and the indexes of deps into one index, and runs the whole-map checks."""

from __future__ import annotations

import posixpath

from ..errors import InputError, InputErrors, Reporter
from ..model import Entry, Index, KeyRule, traits_of
from ..pack.index_writer import write_index
from .info import Statements
from .listing import Listing
from .spec import MAX_EMBEDDED, MapSpec, too_large


def link(
    spec: MapSpec, listings: list[Listing], members: list[Index], reporter: Reporter
) -> tuple[Index, bytearray]:
    """Returns the index and its bytes. `members` are the transitive deps, sorted by label."""
    entries = [entry for listing in listings for entry in listing.entries]
    shards = [shard for listing in listings for shard in listing.shards]
    index = Index(spec.label, entries, shards, spec.accessor)
    index.key_rule = KeyRule(spec.strip_prefix.strip("/"), spec.prefix, spec.flatten)
    errors = _own_clashes(entries) + (_clashes([index, *members]) if members else [])
    # An arch list may have dropped the kernel that a statement is about, so skip this check then.
    if spec.info and not spec.devices:
        matched = {statement for listing in listings for statement in listing.matched}
        errors += [each.matches_nothing() for each in Statements(spec.info).unmatched(matched)]
    had_input = spec.is_narrowed or members or any(listing.had_sources for listing in listings)
    is_empty = not any(map.entries for map in (index, *members))
    if is_empty and not spec.allow_empty and not (spec.devices and had_input):
        fix = (
            "check that `srcs`, and any `include`, match your kernel files; if you want an empty "
            "map, set `allow_empty` on the map itself (--allow-empty)"
        )
        errors.append(InputError("the map is empty", fix))
    size = sum(s.size for map in (index, *members) for s in map.shards if not s.file)
    if size > MAX_EMBEDDED:
        errors.append(too_large(size))
    warnings = _like_names([index, *members])
    if includes := sorted(each for listing in listings for each in listing.includes):
        warnings += _missing_includes(includes, [index, *members])
    errors += reporter.warn_or_refuse(warnings, spec.strict)
    if errors:
        raise InputErrors(errors)
    return index, write_index(index, members)


def _own_clashes(entries: list[Entry]) -> list[InputError]:
    if len({entry.key for entry in entries}) == len(entries):
        return []
    errors, origins = [], dict[str, str]()
    for key, origin in sorted((entry.key, entry.origin) for entry in entries):
        if key in origins:
            cause = f"has the key '{key}', and so does {origins[key]}"
            errors.append(
                InputError(
                    cause, "rename one of the files, or put it in a map with a prefix", origin
                )
            )
        origins.setdefault(key, origin)
    return errors


def _clashes(maps: list[Index]) -> list[InputError]:
    errors = []
    firsts: dict[str, tuple[Index, Entry]] = {}
    for map in maps:
        for entry in map.entries:
            owner, first = firsts.setdefault(entry.key, (map, entry))
            if owner is map:
                continue
            both = f"{owner.label} and {map.label}"
            if not first.extent.has_bytes_of(entry.extent):
                cause = f"{both} have different files under the key '{entry.key}'"
                errors.append(InputError(cause, "give one of the two maps a prefix"))
            elif _information(first) != _information(entry):
                cause = f"{both} have different function information for '{entry.key}'"
                errors.append(
                    InputError(cause, "keep the file and its info in only one of the maps")
                )
    return errors


def _information(entry: Entry) -> object:
    return [(kernel.name, traits_of(kernel)) for kernel in entry.kernels]


def _like_names(maps: list[Index]) -> list[str]:
    warnings = []
    owners: dict[str, Index] = {}
    for map in maps:
        for name in [shard.file.rpartition("/")[2] for shard in map.shards if shard.file]:
            if owners.setdefault(name, map) is not map:
                warnings.append(
                    f"{owners[name].label} and {map.label} both have a side-car called {name}; "
                    "rename one map, or install them in separate folders"
                )
                break
    return warnings


def _missing_includes(includes: list[tuple[str, str, str]], maps: list[Index]) -> list[str]:
    """Warns of includes that are neither embedded beside their source nor the end of any key."""
    keys = [entry.key.split("/") for map in maps for entry in map.entries]
    ends = {"/".join(parts[start:]) for parts in keys for start in range(len(parts))}
    warnings = []
    for origin, key, name in includes:
        beside = posixpath.normpath(posixpath.join(posixpath.dirname(key), name))
        if name not in ends and beside not in ends:
            warnings.append(
                f'{origin}: includes "{name}", which is not embedded; put it in data_srcs (--data)'
            )
    return warnings
