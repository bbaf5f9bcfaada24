"""Toolchains: the generator, and the compiler of hsa_code_object."""

load("//rules/private/toolchains:amdgpu_toolchain.bzl", _amdgpu_toolchain = "amdgpu_toolchain")
load("//rules/private/toolchains:generator.bzl", _kernel_embed_toolchain = "kernel_embed_toolchain")
load("//rules/private/toolchains:local_amdgpu_toolchain.bzl", _local_amdgpu_toolchain = "local_amdgpu_toolchain")

kernel_embed_toolchain = _kernel_embed_toolchain
amdgpu_toolchain = _amdgpu_toolchain
local_amdgpu_toolchain = _local_amdgpu_toolchain
