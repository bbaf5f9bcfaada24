"""For rules of your own that read maps or the arch flag."""

load("//rules/private:providers.bzl", _ArchsInfo = "ArchsInfo", _KernelMapInfo = "KernelMapInfo")
load("//rules/private/map:aspect.bzl", _kernel_map_aspect = "kernel_map_aspect")

ArchsInfo = _ArchsInfo
KernelMapInfo = _KernelMapInfo
kernel_map_aspect = _kernel_map_aspect
