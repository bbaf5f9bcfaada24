"""The generator's actions for a map. Nothing in them depends on the target's CPU or compiler."""

load("//rules/private/toolchains:generator.bzl", "display_label", "run_generator")
load(":sources.bzl", "path_in_package")

visibility("//rules/...")

# Stands for a number that was not set, so that 0 can be refused like any other bad value.
UNSET = -(1 << 31)

def _short_path(file):
    return file.short_path

def _runfile(ctx, file):
    path = file.short_path
    return path[len("../"):] if path.startswith("../") else "%s/%s" % (ctx.workspace_name, path)

def _spec(ctx, devices):
    """What both steps need. tools/kernel_embed/actions/spec.py makes a MapSpec of it."""
    attrs = ctx.attr
    return {
        "alignment": attrs.alignment != UNSET and attrs.alignment,
        "allow_empty": attrs.allow_empty,
        "device": devices,
        "info": ctx.files.info,
    }

def pack(ctx, label, sources, devices, shard, listing):
    """Checks and packs some of the sources.

    Args:
      ctx: The context of a kernel_pack.
      label: The map's.
      sources: A list of SourceInfo.
      devices: The arch flag's value.
      shard: The file to write. With `sidecar_per_arch`, the directory to write the side-cars in.
      listing: The file to write for `link`.
    """
    attrs = ctx.attr
    stem = _runfile(ctx, shard).removesuffix(".kpack")
    if shard.is_directory:
        stem += "/" + label.name.rpartition("/")[2]
    params = _spec(ctx, devices) | {
        "amd_only": attrs.amd_only,
        "compress": attrs.compression == "zstd",
        "compression_level": attrs.compression_level != UNSET and attrs.compression_level,
        "format": attrs.formats.values(),
        "format_glob": attrs.formats.keys(),
        "include": attrs.include,
        "listing": listing,
        "prefix": attrs.prefix,
        "shard": shard,
        "sidecar": attrs.storage == "sidecar" and stem,
        "sidecar_per_arch": attrs.sidecar_per_arch,
        "strip_prefix": attrs.strip_prefix,
    }
    for kind in ("src", "data"):
        files = [source.file for source in sources if source.is_data == (kind == "data")]
        params |= {kind: files, kind + "_name": (files, path_in_package), kind + "_origin": (files, _short_path)}
    run_generator(
        ctx,
        "pack",
        label,
        params,
        inputs = [source.file for source in sources] + ctx.files.info,
        outputs = [shard, listing],
        zstd = attrs.compression == "zstd" or attrs.read_compressed,
        mnemonic = "KernelPack",
        progress_message = "Packing %d kernel files of %s" % (len(sources), display_label(label)),
    )

def link(ctx, map, members, listings, devices):
    indexes = [member.index for member in members]
    run_generator(
        ctx,
        "index",
        map.label,
        _spec(ctx, devices) | {
            "accessor": "%s::%s" % (map.namespace, map.unique),
            "index": map.index,
            "listing": listings,
            "member": indexes,
        },
        inputs = listings + indexes + ctx.files.info,
        outputs = [map.index],
        mnemonic = "KernelIndex",
        progress_message = "Indexing the kernels of %s" % display_label(map.label),
    )

def write_manifest(ctx, map, members):
    """Registers the action for `<name>.manifest`.

    Args:
      ctx: The context of a kernel_pack.
      map: Its MapInfo.
      members: Those of its transitive deps.

    Returns:
      The file.
    """
    manifest = ctx.actions.declare_file(map.label.name + ".manifest.json")
    indexes = [each.index for each in [map] + members]
    run_generator(
        ctx,
        "manifest",
        map.label,
        {"index": indexes, "manifest": manifest},
        inputs = indexes,
        outputs = [manifest],
        mnemonic = "KernelManifest",
        progress_message = "Writing %{output}",
    )
    return manifest

def take_sidecar(ctx, label, folder, sidecar):
    run_generator(
        ctx,
        "sidecar",
        label,
        {"folder": folder, "sidecar": sidecar},
        inputs = [folder],
        outputs = [sidecar],
        mnemonic = "KernelSidecar",
        progress_message = "Writing %{output}",
    )
