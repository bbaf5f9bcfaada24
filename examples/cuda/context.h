// The minimal CUDA driver set-up that the examples need.
#ifndef EXAMPLES_CUDA_CONTEXT_H_
#define EXAMPLES_CUDA_CONTEXT_H_

#include <cuda.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

inline void check(CUresult result) {
  if (result == CUDA_SUCCESS) return;
  std::fprintf(stderr, "CUDA error %d\n", result);
  std::exit(1);
}

inline void use_first_device() {
  CUdevice device = 0;
  CUcontext context = nullptr;
  char name[128];
  check(cuInit(0));
  check(cuDeviceGet(&device, 0));
  check(cuDevicePrimaryCtxRetain(&context, device));
  check(cuCtxSetCurrent(context));
  check(cuDeviceGetName(name, sizeof name, device));
  std::printf("%s\n", name);
}

inline CUdeviceptr upload(const std::vector<float>& values) {
  CUdeviceptr buffer = 0;
  check(cuMemAlloc(&buffer, values.size() * sizeof(float)));
  check(cuMemcpyHtoD(buffer, values.data(), values.size() * sizeof(float)));
  return buffer;
}

inline std::vector<float> download(CUdeviceptr buffer, std::size_t count) {
  std::vector<float> values(count);
  check(cuMemcpyDtoH(values.data(), buffer, count * sizeof(float)));
  return values;
}

#endif  // EXAMPLES_CUDA_CONTEXT_H_
