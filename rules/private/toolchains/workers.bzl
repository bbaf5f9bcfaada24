"""Says whether the generator can run as a persistent worker in this build.

Path mapping needs a sandbox. Bazel 8 and later sandbox a worker automatically. Bazel 7 does so only with
--worker_sandboxing, which a rule cannot detect, so on Bazel 7 a build with path mapping uses no workers.
"""

visibility("private")

WorkersInfo = provider(doc = "Whether persistent workers can be used in this build.", fields = {"are_usable": "bool"})

# config.none was added in Bazel 8.
_SANDBOXES_BY_ITSELF = hasattr(config, "none")

def _workers_impl(ctx):
    return [WorkersInfo(are_usable = ctx.attr.are_usable)]

_workers = rule(implementation = _workers_impl, attrs = {"are_usable": attr.bool()})

def workers(name, visibility):
    """Declares a target that provides WorkersInfo.

    Args:
      name: The target's name.
      visibility: The target's visibility.
    """
    are_usable = True
    if not _SANDBOXES_BY_ITSELF:
        native.config_setting(name = "maps_paths", values = {"experimental_output_paths": "strip"})
        are_usable = select({":maps_paths": False, "//conditions:default": True})
    _workers(name = name, are_usable = are_usable, visibility = visibility)
