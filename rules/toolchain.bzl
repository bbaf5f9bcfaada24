"""Rules and providers for the two toolchains: the generator, and the compiler that hsa_code_object uses."""

load("//rules/private/toolchains:amdgpu_toolchain.bzl", _amdgpu_toolchain = "amdgpu_toolchain")
load("//rules/private/toolchains:kernel_embed_toolchain.bzl", _kernel_embed_toolchain = "kernel_embed_toolchain")
load("//rules/private/toolchains:local_amdgpu_toolchain.bzl", _local_amdgpu_toolchain = "local_amdgpu_toolchain")
load(
    "//rules/private/toolchains:providers.bzl",
    _AmdgpuToolchainInfo = "AmdgpuToolchainInfo",
    _KernelEmbedToolchainInfo = "KernelEmbedToolchainInfo",
)

kernel_embed_toolchain = _kernel_embed_toolchain
KernelEmbedToolchainInfo = _KernelEmbedToolchainInfo
amdgpu_toolchain = _amdgpu_toolchain
local_amdgpu_toolchain = _local_amdgpu_toolchain
AmdgpuToolchainInfo = _AmdgpuToolchainInfo
