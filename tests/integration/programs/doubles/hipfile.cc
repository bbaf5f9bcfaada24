// A test double for hipFile. Its reads are real, so the kernel holds them to O_DIRECT's rules.
// With $NO_DIRECT_PATH set it has only its fallback, and like the real one does not say so.
#include <hipfile.h>
#include <strings.h>
#include <unistd.h>

#include <cstdlib>

hipFileError_t hipFileHandleRegister(hipFileHandle_t* handle, hipFileDescr_t* description) {
  if (description->type != hipFileHandleTypeOpaqueFD) return {hipFileInternalError, hipSuccess};
  *handle = new int(description->handle.fd);
  return {hipFileSuccess, hipSuccess};
}

void hipFileHandleDeregister(hipFileHandle_t handle) { delete static_cast<int*>(handle); }

ssize_t hipFileRead(hipFileHandle_t handle, void* buffer, size_t size, hoff_t at,
                    hoff_t buffer_offset) {
  const char* allowed = std::getenv("HIPFILE_ALLOW_COMPAT_MODE");
  const bool fallback = !allowed || strcasecmp(allowed, "false") != 0;
  if (std::getenv("NO_DIRECT_PATH") && !fallback) return -hipFileInternalError;
  return pread(*static_cast<int*>(handle), static_cast<char*>(buffer) + buffer_offset, size, at);
}
