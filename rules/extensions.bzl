"""The module extensions of rules_kernel_embed."""

load("//rules/private/toolchains:local_amdgpu_toolchain.bzl", _amdgpu = "amdgpu")

amdgpu = _amdgpu
