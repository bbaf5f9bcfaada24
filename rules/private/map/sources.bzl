"""Drops a map's files in unwanted arch folders, so that they are no action's input."""

load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//rules/private/arch:archs.bzl", "is_folder_wanted")

visibility(["//rules/...", "//tests/..."])

SourceInfo = provider(
    doc = "A file or directory to embed. The generator makes its real key, and reports what is wrong with it.",
    fields = {
        "key": "str: its key, as far as analysis can tell.",
        "file": "File",
        "path": "str: its path in its package.",
        "is_data": "bool: whether it is from `data_srcs`.",
    },
)

def path_in_package(file):
    path = file.short_path
    if path.startswith("../"):
        path = path.split("/", 2)[2]
    return path.removeprefix(file.owner.package + "/")

def _source_files(ctx):
    """A cc_library gives its objects twice or more, in archives and in a shared library. One will do."""
    copies = {}
    for target in ctx.attr.srcs:
        if CcInfo in target:
            libraries = target[DefaultInfo].files.to_list()
            if [file for file in libraries[:1] if file.extension in ("a", "lib", "lo")]:
                copies |= {file: None for file in libraries[1:]}
    return [file for file in ctx.files.srcs if file not in copies] if copies else ctx.files.srcs

def wanted_sources(ctx, devices):
    """The sources that the devices may need.

    Args:
      ctx: The context of a kernel_pack.
      devices: The arch flag's value.

    Returns:
      A list of SourceInfo, in key order.
    """
    strip = ctx.attr.strip_prefix.strip("/") + "/" if ctx.attr.strip_prefix.strip("/") else ""
    prefix, sources, folder_is_wanted = ctx.attr.prefix, [], {}
    for files, is_data in ((_source_files(ctx), False), (ctx.files.data_srcs, True)):
        for file in depset(files).to_list():
            path = path_in_package(file)
            key = prefix + path.removeprefix(strip)

            # strip_prefix may reach into a directory, whose keys only the generator can then tell.
            if devices and path.startswith(strip):
                folder = key if file.is_directory else key.rpartition("/")[0]
                if folder not in folder_is_wanted:
                    folder_is_wanted[folder] = is_folder_wanted(folder, devices)
                if not folder_is_wanted[folder]:
                    continue
            sources.append(SourceInfo(key = key, file = file, path = path, is_data = is_data))
    return sorted(sources, key = lambda source: (source.key, source.file.short_path))

def is_narrowed(ctx, wanted):
    """Whether the arch flag may have taken files away, before the generator could see that there were any.

    Args:
      ctx: The context of a kernel_pack.
      wanted: What `wanted_sources` gave.

    Returns:
      False only where the map is known to have all the files that it would have without the flag.
    """
    if ctx.attr.is_configurable or len(wanted) < len(depset(ctx.files.srcs + ctx.files.data_srcs).to_list()):
        return True

    # A rule such as hsa_code_object, or a filegroup with a select(), may follow the flag itself.
    return any([not source.file.is_source for source in wanted]) or any([not target[DefaultInfo].files for target in ctx.attr.srcs + ctx.attr.data_srcs])
