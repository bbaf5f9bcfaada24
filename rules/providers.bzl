"""The providers and the aspect that your own rules need in order to read maps or the arch flag."""

load("//rules/private:aspect.bzl", _kernel_map_aspect = "kernel_map_aspect")
load("//rules/private:providers.bzl", _ArchsInfo = "ArchsInfo", _KernelMapInfo = "KernelMapInfo", _MapInfo = "MapInfo")

ArchsInfo = _ArchsInfo
KernelMapInfo = _KernelMapInfo
MapInfo = _MapInfo
kernel_map_aspect = _kernel_map_aspect
