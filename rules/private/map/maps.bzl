"""embedded_hsa_library and kernel_map."""

load("@rules_cc//cc:defs.bzl", "cc_library")
load("//rules/private:copts.bzl", "COPTS")
load(":emit.bzl", "PAGE")
load(":kernel_pack.bzl", "kernel_pack")

visibility("//rules/...")

# Of Bazel's common attributes, those that the helper targets need too.
_SHARED = ("compatible_with", "restricted_to", "tags", "target_compatible_with", "testonly")
_EXECUTION = ("exec_compatible_with", "exec_properties", "features")

def _may_be(value, wanted):
    """A macro cannot see into a select(), so it provides for any outcome."""
    return type(value) == "select" or value == wanted

def _map(name, pack, header, deps, kwargs):
    shared = {key: kwargs[key] for key in _SHARED if key in kwargs}
    internal = shared | {"tags": depset(["manual"] + (kwargs.get("tags") or [])).to_list()}
    header = header or name + ".h"
    compress, sidecar = _may_be(pack["compression"], "zstd"), _may_be(pack["storage"], "sidecar")
    alignment = pack["alignment"] or 0
    lazy = compress or sidecar or type(alignment) == "select" or alignment > PAGE
    runtime = ["runtime"] + ["lazy"] * int(lazy) + ["zstd"] * int(compress) + ["sidecar"] * int(sidecar)

    kernel_pack(
        name = name + ".pack",
        map_name = name,
        module_name = native.module_name(),
        header = header,
        deps = deps,
        zstd = Label("//tools:zstd_helper") if compress or _may_be(pack["read_compressed"], True) else None,
        visibility = ["//visibility:private"],
        **(pack | internal | {key: kwargs[key] for key in _EXECUTION if key in kwargs})
    )
    for group in ("manifest", "sidecars"):
        native.filegroup(
            name = "%s.%s" % (name, group),
            srcs = [name + ".pack"],
            output_group = group,
            visibility = kwargs.get("visibility"),
            **shared
        )
    cc_library(
        name = name,
        srcs = [name + ".pack"],
        hdrs = [header],
        copts = COPTS + kwargs.pop("copts", []),
        data = [name + ".sidecars"] + kwargs.pop("data", []),
        deps = [Label("//rules/runtime:" + library) for library in runtime] + deps,
        **kwargs
    )

def kernel_map(
        name,
        srcs = [],
        deps = [],
        data_srcs = [],
        info = [],
        include = [],
        strip_prefix = "",
        prefix = "",
        namespace = None,
        header = None,
        alignment = None,
        allow_empty = False,
        compression = "none",
        storage = "embedded",
        read_compressed = False,
        **kwargs):
    """A `cc_library` that holds kernels of any format, and offers those of other maps.

    Its header declares `<namespace>::kernels()`. `<name>.manifest` is its contents as JSON, and
    `<name>.sidecars` the side-cars that it and its deps need at run time.

    Args:
      name: The library's name.
      srcs: Kernel files, filegroups or directories, from any repository.
      deps: Maps whose entries this one also offers. Their bytes are linked once.
      data_srcs: Plain data, such as constant tables, which is embedded unread.
      info: JSON files that state what a format does not tell. See docs/formats.md.
      include: Globs that pick files from directories, each matched against the end of a path.
        By default, all files.
      strip_prefix: Leading folders to take off each file's path within its own package.
      prefix: Text to put before what is left. The result is the file's key.
      namespace: The C++ namespace; `a::b` is allowed. By default, the name as an identifier.
      header: The header's name. By default, `<name>.h`.
      alignment: Of each blob in memory: a power of two up to 2 MiB. By default, 4096 for AMD code
        objects and bundles, and 64 for the rest.
      allow_empty: Whether the map may be empty. Enforced only while the arch flag is empty.
      compression: `"none"` or `"zstd"`.
      storage: `"embedded"`, or `"sidecar"` to keep the bytes in files beside the binary.
      read_compressed: Builds zstd for the generator, to read kernel names in zstd-compressed
        bundles and fatbins. `compression = "zstd"` implies it.
      **kwargs: Common attributes, and others of `cc_library` such as `linkstatic`.
    """
    pack = dict(
        srcs = srcs,
        data_srcs = data_srcs,
        info = info,
        include = include,
        strip_prefix = strip_prefix,
        prefix = prefix,
        namespace = namespace,
        alignment = alignment,
        allow_empty = allow_empty,
        compression = compression,
        storage = storage,
        read_compressed = read_compressed,
    )
    _map(name, pack, header, deps, kwargs)

def embedded_hsa_library(
        name,
        srcs = [],
        aiter = False,
        info = [],
        include = [],
        strip_prefix = "",
        prefix = "",
        namespace = None,
        header = None,
        alignment = None,
        allow_empty = False,
        compression = "none",
        storage = "embedded",
        read_compressed = False,
        **kwargs):
    """A `kernel_map` that takes only AMD code objects and offload bundles, and can stand in for AITER's map.

    Args:
      name: The library's name.
      srcs: Code objects and bundles, filegroups or directories, from any repository.
      aiter: Whether the header also defines `AITER_EMBEDDED_HSA_MAP`. See docs/aiter.md.
      info: As in `kernel_map`.
      include: As in `kernel_map`.
      strip_prefix: As in `kernel_map`.
      prefix: As in `kernel_map`.
      namespace: As in `kernel_map`.
      header: As in `kernel_map`.
      alignment: As in `kernel_map`.
      allow_empty: As in `kernel_map`.
      compression: As in `kernel_map`.
      storage: As in `kernel_map`.
      read_compressed: As in `kernel_map`.
      **kwargs: As in `kernel_map`.
    """
    if "deps" in kwargs:
        fail("embedded_hsa_library %s takes no deps. Join maps with kernel_map." % name)
    pack = dict(
        srcs = srcs,
        aiter = aiter,
        amd_only = True,
        info = info,
        include = include,
        strip_prefix = strip_prefix,
        prefix = prefix,
        namespace = namespace,
        alignment = alignment,
        allow_empty = allow_empty,
        compression = compression,
        storage = storage,
        read_compressed = read_compressed,
    )
    _map(name, pack, header, [], kwargs)
