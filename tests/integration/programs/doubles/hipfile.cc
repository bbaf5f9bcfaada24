// A test double for hipFile. Its reads are real, so the kernel holds them to O_DIRECT's rules.
#include "hipfile.h"

#include <unistd.h>

hipFileError_t hipFileHandleRegister(hipFileHandle_t* handle, hipFileDescr_t* description) {
  *handle = description->handle.fd;
  return {hipFileSuccess};
}

void hipFileHandleDeregister(hipFileHandle_t) {}

ssize_t hipFileRead(hipFileHandle_t handle, void* buffer, size_t size, off_t at,
                    off_t buffer_offset) {
  return pread(handle, static_cast<char*>(buffer) + buffer_offset, size, at);
}
