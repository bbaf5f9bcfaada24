"""Says whether the generator can run as a persistent worker in this build.

Path mapping needs a sandbox. From version 8 on, Bazel gives a worker one by itself. Bazel 7 does so only
with --worker_sandboxing, which a rule cannot see, so there a build that maps paths uses no workers.
"""

visibility("private")

WorkersInfo = provider(doc = "What `workers` found.", fields = {"are_usable": "bool"})

# This function came with Bazel 8.
_SANDBOXES_BY_ITSELF = hasattr(config, "none")

def _workers_impl(ctx):
    return [WorkersInfo(are_usable = ctx.attr.are_usable)]

_workers = rule(implementation = _workers_impl, attrs = {"are_usable": attr.bool()})

def workers(name, visibility):
    """Declares a target that gives WorkersInfo.

    Args:
      name: Its name.
      visibility: Its visibility.
    """
    are_usable = True
    if not _SANDBOXES_BY_ITSELF:
        native.config_setting(name = "maps_paths", values = {"experimental_output_paths": "strip"})
        are_usable = select({":maps_paths": False, "//conditions:default": True})
    _workers(name = name, are_usable = are_usable, visibility = visibility)
