// A test double for cuFile, behind its real header. $FALLBACK_OFF stands in for the setting in
// cufile.json. With $NO_DIRECT_PATH set it has only its fallback.
#include <cufile.h>
#include <unistd.h>

#include <cstdlib>

CUfileError_t cuFileHandleRegister(CUfileHandle_t* handle, CUfileDescr_t* description) {
  *handle = new int(description->handle.fd);
  return {CU_FILE_SUCCESS, CUDA_SUCCESS};
}

void cuFileHandleDeregister(CUfileHandle_t handle) { delete static_cast<int*>(handle); }

CUfileError_t cuFileDriverGetProperties(CUfileDrvProps_t* properties) {
  properties->nvfs.dcontrolflags = std::getenv("FALLBACK_OFF") ? 0 : 2;
  return {CU_FILE_SUCCESS, CUDA_SUCCESS};
}

ssize_t cuFileRead(CUfileHandle_t handle, void* buffer, size_t size, off_t at,
                   off_t buffer_offset) {
  if (std::getenv("NO_DIRECT_PATH") && std::getenv("FALLBACK_OFF")) return -1;
  return pread(*static_cast<int*>(handle), static_cast<char*>(buffer) + buffer_offset, size, at);
}
