"""SPIR-V modules, for Vulkan and OpenCL."""
