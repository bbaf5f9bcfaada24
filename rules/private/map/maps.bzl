"""embedded_hsa_library and kernel_map."""

load("@rules_cc//cc:defs.bzl", "cc_library")
load("//rules/private:copts.bzl", "COPTS")
load("//rules/private/arch:tables.bzl", "PAGE")
load("//rules/private/toolchains:generator.bzl", "ZSTD_HELPER")
load(":aiter.bzl", "aiter_define")
load(":kernel_pack.bzl", "kernel_pack")
load(":runtime.bzl", "runtime_for_any_environment", "runtime_labels")
load(":sidecars.bzl", "map_sidecars")

visibility("//rules/...")

# Of Bazel's common attributes, those that the helper targets need too.
_SHARED = ("compatible_with", "restricted_to", "tags", "target_compatible_with", "testonly")
_EXECUTION = ("exec_compatible_with", "exec_properties", "features")

def _may_be(value, wanted):
    """A macro cannot see into a select(), so it provides for any outcome."""
    return type(value) == "select" or value == wanted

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
        compression_level = None,
        sidecar_per_arch = False,
        formats = {},
        c_function = None,
        aiter = False,
        strict = False,
        flatten = False,
        function = "kernels",
        symbols = "",
        length_symbols = "",
        length_type = "unsigned int",
        accessors = False,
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
      allow_empty: Whether the map may be empty. A map that only the arch flag leaves empty is always allowed.
      compression: `"none"` or `"zstd"`.
      storage: `"embedded"`, or `"sidecar"` to keep the bytes in files beside the binary.
      read_compressed: Builds zstd for the generator, to read kernel names in zstd-compressed
        bundles and fatbins. `compression = "zstd"` implies it.
      compression_level: With zstd, from 1 to 22. By default, 9.
      sidecar_per_arch: With side-cars, makes one for each arch, and an output group of
        `<name>.sidecars` for each. See docs/storage.md.
      formats: Maps globs of keys to formats, for text whose content does not tell. The first that matches counts.
      c_function: Makes the header valid C99 too, and declares an accessor of this name. See docs/c.md.
      aiter: Whether this is AITER's embedded map. See docs/aiter.md.
      strict: Makes each warning about the map's own files an error, such as that a file cannot load.
      flatten: Cuts each key to `prefix` and the file's own name. Arch folders still count.
      function: Renames `kernels()`, so that two maps can share a namespace.
      symbols: Defines an array and a length for each file, as xxd does, by a template such as `"cubin_{stem}"`.
        It may also have `{name}` or `{key}`, and may start with a C++ namespace. See docs/switching.md.
      length_symbols: The template for the lengths. By default, that of `symbols` and `_len`.
      length_type: Their type: `unsigned int`, `int`, `size_t`, `unsigned long long`, or a `uint32_t` or `uint64_t`, signed or not.
      accessors: Declares a function for each file that returns its `Blob`. `True` names each by the file's stem,
        and a template such as `"{key}"` in another way.
      **kwargs: Common attributes, and others of `cc_library` such as `linkstatic`.
    """
    shared = {key: kwargs[key] for key in _SHARED if key in kwargs}
    public = shared | {"visibility": kwargs.get("visibility")}
    private = shared | {"tags": depset(["manual"] + (kwargs.get("tags") or [])).to_list(), "visibility": ["//visibility:private"]}
    building = private | {key: kwargs[key] for key in _EXECUTION if key in kwargs}
    header = header or name + ".h"
    zstd, sidecar = _may_be(compression, "zstd"), _may_be(storage, "sidecar")
    runtime = {
        "c_api": bool(c_function),
        "lazy": zstd or sidecar or type(alignment) == "select" or (alignment or 0) > PAGE,
        "runtime": True,
        "sidecar": sidecar,
        "zstd": zstd,
    }

    kernel_pack(
        name = name + ".pack",
        srcs = srcs,
        accessors = "{stem}" if accessors == True else accessors or "",
        aiter = aiter,
        alignment = alignment,
        allow_empty = allow_empty,
        amd_only = kwargs.pop("_amd_only", False),
        c_function = c_function,
        compression = compression,
        compression_level = compression_level,
        copts = kwargs.get("copts"),
        data_srcs = data_srcs,
        defines = kwargs.get("defines"),
        flatten = flatten,
        formats = formats,
        function = function,
        header = header,
        include = include,
        info = info,
        is_configurable = "select" in (type(srcs), type(data_srcs), type(deps)),
        length_symbols = length_symbols,
        length_type = length_type,
        local_defines = kwargs.get("local_defines"),
        map_name = name,
        module_name = native.module_name(),
        namespace = namespace,
        prefix = prefix,
        read_compressed = read_compressed,
        sidecar_per_arch = sidecar_per_arch,
        storage = storage,
        strict = strict,
        strip_prefix = strip_prefix,
        symbols = symbols,
        zstd = ZSTD_HELPER if zstd or _may_be(read_compressed, True) else None,
        deps = deps,
        **building
    )
    native.filegroup(name = name + ".manifest", srcs = [name + ".pack"], output_group = "manifest", **public)
    map_sidecars(name = name + ".sidecars", pack = name + ".pack", **public)
    if c_function:
        # An FFI looks the function up by name, so no code refers to it.
        kwargs.setdefault("alwayslink", True)
    if aiter:
        aiter_define(name = name + ".aiter", aiter = aiter, defines = kwargs.get("defines"), header = header, deps = deps, **private)
        deps = [name + ".aiter"]
    parts = [part for part, needed in runtime.items() if needed]
    libraries = runtime_labels(parts)
    if kwargs.get("compatible_with") or kwargs.get("restricted_to"):
        runtime_for_any_environment(name = name + ".runtime", parts = parts, **private)
        libraries = [name + ".runtime"]
    cc_library(
        name = name,
        srcs = [name + ".pack"],
        hdrs = [header],
        # cc_shared_library drops `data`, so this is what builds the side-cars with it.
        additional_linker_inputs = [name + ".sidecars"] + kwargs.pop("additional_linker_inputs", []),
        copts = COPTS + kwargs.pop("copts", []),
        data = [name + ".sidecars"] + kwargs.pop("data", []),
        deps = [name + ".pack"] + libraries + deps,
        **kwargs
    )

def embedded_hsa_library(name, srcs = [], aiter = False, **kwargs):
    """A `kernel_map` that takes only AMD code objects and offload bundles.

    Args:
      name: The library's name.
      srcs: Code objects and bundles, filegroups or directories, from any repository.
      aiter: Whether this is AITER's embedded map. See docs/aiter.md.
      **kwargs: The other attributes of `kernel_map`, but for `deps` and `data_srcs`.
    """
    if "deps" in kwargs or "data_srcs" in kwargs:
        fail("embedded_hsa_library %s takes no deps or data_srcs. Use kernel_map for those." % name)
    kernel_map(name = name, srcs = srcs, aiter = aiter, _amd_only = True, **kwargs)
