"""Keys for a map's files, and their division into shards."""

load("//rules/private/arch:archs.bzl", "is_folder_wanted")
load("//rules/private/toolchains:generator.bzl", "problem")

visibility(["//rules/...", "//tests/..."])

# Each shard costs two actions. Twelve keep a one-kernel rebuild well under an eighth of the bytes.
_FILES_PER_SHARD = 144
_MAX_SHARDS = 12

def path_in_package(file):
    path = file.short_path
    if path.startswith("../"):
        path = path.split("/", 2)[2]
    return path.removeprefix(file.owner.package + "/")

def keyed_sources(srcs, data_srcs, strip_prefix, prefix, devices):
    """Gives each file its key, and drops those in unwanted arch folders.

    Args:
      srcs: Kernel files and directories.
      data_srcs: Plain data files and directories.
      strip_prefix: The attribute.
      prefix: The attribute.
      devices: The arch flag's value.

    Returns:
      A list of (key, file, is_data) in key order, and a list of problems.
    """
    strip = strip_prefix.strip("/") + "/" if strip_prefix.strip("/") else ""
    sources, problems, first_with_key, folder_is_wanted = [], [], {}, {}
    for files, is_data in ((srcs, False), (data_srcs, True)):
        for file in depset(files).to_list():
            path = path_in_package(file)
            if path.startswith(strip):
                key = prefix + path[len(strip):]
            elif strip.startswith(path + "/"):
                # A directory that strip_prefix reaches into. The generator keys its files.
                sources.append((path, file, is_data))
                continue
            else:
                problems.append(problem(
                    "%s: its path '%s' does not start with strip_prefix '%s'" % (file.short_path, path, strip_prefix),
                    "shorten strip_prefix, or move the file",
                ))
                continue
            if devices:
                folder = key if file.is_directory else key.rpartition("/")[0]
                if folder not in folder_is_wanted:
                    folder_is_wanted[folder] = is_folder_wanted(folder, devices)
                if not folder_is_wanted[folder]:
                    continue
            if key in first_with_key and not file.is_directory:
                problems.append(problem(
                    "%s: has the key '%s', and so has %s" % (file.short_path, key, first_with_key[key].short_path),
                    "rename one, or put it in a map with a prefix",
                ))
            first_with_key[key] = file
            sources.append((key, file, is_data))
    return sorted(sources, key = lambda source: (source[0], source[1].short_path)), problems

def shard_of(text, count):
    """The shard of a key. When `count` grows by one, one shard splits and the others stay as they are.

    Args:
      text: The key, or its folder.
      count: How many shards there are.

    Returns:
      A number below `count`.
    """
    shard = (hash(text) * 0x9E3779B1 >> 16 & 0xffff) % _MAX_SHARDS
    for span in (8, 4, 2, 1):
        if shard >= max(count, span):
            shard -= span
    return shard

def shards(sources, by_folder):
    """Divides sources so that a change to one file redoes one shard.

    Args:
      sources: From keyed_sources.
      by_folder: Keeps a folder's files together, which compress well against one another.

    Returns:
      A dict from each shard's number to its sources.
    """
    count = min(max(len(sources) // _FILES_PER_SHARD, 1), _MAX_SHARDS)
    divided = {number: [] for number in range(count)}
    for source in sources:
        divided[shard_of(source[0].rpartition("/")[0] if by_folder else source[0], count)].append(source)
    return {number: members for number, members in divided.items() if members}
