// Name in, launchable function out, for the current CUDA context. Needs cuda.h, of CUDA 12 or
// later, and libcuda. With the runtime API, cudaSetDevice makes a context current.
//
//   static kernel_embed::cuda::Loader loader(mine::kernels());
//   if (auto gemm = loader.get("gemm")) cuLaunchKernel(gemm.function, ...);
//   else report(gemm.error, gemm.message);
#ifndef KERNEL_EMBED_CUDA_H_
#define KERNEL_EMBED_CUDA_H_

#include <cuda.h>

#include "kernel_embed/internal/loader.h"

namespace kernel_embed::cuda {

struct Driver {
  using Error = CUresult;
  using Module = CUmodule;
  using Function = CUfunction;
  static constexpr Error kSuccess = CUDA_SUCCESS;
  static constexpr Error kNoKernel = CUDA_ERROR_NO_BINARY_FOR_GPU;
  static constexpr Error kNoBytes = CUDA_ERROR_FILE_NOT_FOUND;
  static constexpr Error kBadArgument = CUDA_ERROR_INVALID_VALUE;

  // Modules belong to a context. Its id, unlike its address, is not used again after a reset.
  static Error current(std::uint64_t& id) {
    unsigned long long context = 0;
    const Error error = cuCtxGetId(nullptr, &context);
    id = context;
    return error;
  }

  static Error arch(std::string& name) {
    CUdevice device = 0;
    int major = 0, minor = 0;
    Error error = cuCtxGetDevice(&device);
    if (error == kSuccess) {
      error = cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
    }
    if (error == kSuccess) {
      error = cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
    }
    if (error == kSuccess) name = "sm_" + std::to_string(major * 10 + minor);
    return error;
  }

  static Error load(Module& module, const char* image) {
    // The driver refuses PTX that starts with a byte order mark.
    const bool marked = image[0] == '\xEF' && image[1] == '\xBB' && image[2] == '\xBF';
    return cuModuleLoadData(&module, marked ? image + 3 : image);
  }
  static Error unload(Module module) { return cuModuleUnload(module); }
  static Error function(Function& function, Module module, const char* name) {
    return cuModuleGetFunction(&function, module, name);
  }
  static Error copy(void* device, const char* host, std::size_t size) {
    return cuMemcpyHtoD(reinterpret_cast<CUdeviceptr>(device), host, size);
  }
  static const char* describe(Error error) {
    const char* text = nullptr;
    return cuGetErrorString(error, &text) == kSuccess ? text : "unknown error";
  }
};

using Loaded = internal::Loaded<Driver>;
using Loader = internal::Loader<Driver>;

}  // namespace kernel_embed::cuda

#endif  // KERNEL_EMBED_CUDA_H_
