"""Divides a map's sources into shards, so that a change to one file rebuilds only one shard."""

visibility(["//rules/...", "//tests/..."])

# Each shard costs two actions. With ten shards, a change to one kernel repacks less than an eighth of the
# bytes.
_FILES_PER_SHARD = 144
_MAX_SHARDS = 10

# In a large map, a compressed shard holds at most a fifth of the files. Smaller shards would compress worse.
_COMPRESSED_PARTS = 5

def _slot(key):
    return (hash(key) * 0x9E3779B1 >> 16 & 0xffff) % _MAX_SHARDS

def _fold(slot, count):
    """The number of the shard that holds a slot. When `count` grows by one, one shard splits and the others do not change."""
    for span in (8, 4, 2, 1):
        if slot >= max(count, span):
            slot -= span
    return slot

def shards_by_hash(sources):
    """Spreads the files evenly over the shards, by the hash of their keys.

    Args:
      sources: A list of SourceInfo.

    Returns:
      A dict from each shard's number to its sources.
    """
    count = min(max(len(sources) // _FILES_PER_SHARD, 1), _MAX_SHARDS)
    divided = {number: [] for number in range(count)}
    by_slot = [divided[_fold(slot, count)] for slot in range(_MAX_SHARDS)]
    for source in sources:
        by_slot[_slot(source.key)].append(source)
    return {number: members for number, members in divided.items() if members}

def _common_length(a, b):
    length = 0
    for step in (128, 64, 32, 16, 8, 4, 2, 1):
        if length + step <= len(a) and b.startswith(a[:length + step]):
            length += step
    return length

def shards_by_name(sources):
    """Keeps files with similar names in one shard, whatever their folders, because they compress well against each other.

    The sorted list of names is cut where two neighbours are least alike. Adding a file rarely moves a cut.

    Args:
      sources: A list of SourceInfo.

    Returns:
      A dict from each shard's number to its sources.
    """
    ordered = sorted(sources, key = lambda source: source.key.rpartition("/")[2])
    names = [source.key.rpartition("/")[2] + "/" + source.key for source in ordered]
    likeness = [0] + [_common_length(a, b) for a, b in zip(names, names[1:])]
    most = max(len(sources) // _COMPRESSED_PARTS, 2 * _FILES_PER_SHARD - 1)

    # The ranges form a binary tree in which node N has the children 2N and 2N + 1. Each side of a cut gets at
    # least an eighth of the range.
    ranges = {1: (0, len(sources))} if sources else {}
    for _ in range(3 * _COMPRESSED_PARTS):
        for number, (start, end) in ranges.items():
            if end - start > most:
                margin = (end - start) // 8
                cut = min(range(start + margin, end - margin), key = lambda at: likeness[at])
                ranges.pop(number)
                ranges |= {2 * number: (start, cut), 2 * number + 1: (cut, end)}
    return {number: ordered[start:end] for number, (start, end) in sorted(ranges.items())}
