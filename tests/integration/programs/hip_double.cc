// A test double for the HIP runtime, behind HIP's real headers. A module is its image's address,
// and a function is the place of its name there.
#include "hip_double.h"

#include <cstring>

#include "kernel_embed/hip.h"

namespace hip_double {
thread_local int device;
std::atomic<int> loads, unloads;
std::atomic<bool> out_of_memory;
}  // namespace hip_double

hipError_t hipGetDevice(int* device) {
  *device = hip_double::device;
  return *device < 4 ? hipSuccess : hipErrorNoDevice;
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int device) {
  std::strcpy(properties->gcnArchName, device < 2 ? "gfx950" : device == 2 ? "gfx942" : "gfx90a");
  std::strcat(properties->gcnArchName, ":sramecc+:xnack-");
  return hipSuccess;
}

hipError_t hipModuleLoadData(hipModule_t* module, const void* image) {
  if (hip_double::out_of_memory) return hipErrorOutOfMemory;
  ++hip_double::loads;
  *module = static_cast<hipModule_t>(const_cast<void*>(image));
  return std::memcmp(image, "\177ELF", 4) ? hipErrorInvalidImage : hipSuccess;
}

hipError_t hipModuleUnload(hipModule_t) {
  ++hip_double::unloads;
  return hipSuccess;
}

hipError_t hipModuleGetFunction(hipFunction_t* function, hipModule_t module, const char* name) {
  *function = static_cast<hipFunction_t>(memmem(module, 4096, name, std::strlen(name) + 1));
  return *function ? hipSuccess : hipErrorNotFound;
}

hipError_t hipMemcpy(void* to, const void* from, size_t size, hipMemcpyKind) {
  std::memcpy(to, from, size);
  return hipSuccess;
}

const char* hipGetErrorString(hipError_t) { return "words of the driver"; }
