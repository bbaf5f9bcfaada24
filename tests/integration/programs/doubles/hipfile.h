// A test double for the header of hipFile 0.2, which no Debian or conda-forge package has. It
// declares what we use, with the real names, types and values.
#ifndef TESTS_INTEGRATION_PROGRAMS_DOUBLES_HIPFILE_H_
#define TESTS_INTEGRATION_PROGRAMS_DOUBLES_HIPFILE_H_

#include <hip/hip_runtime_api.h>
#include <sys/types.h>

using hoff_t = off_t;
using hipFileHandle_t = void*;

enum hipFileOpError_t { hipFileSuccess = 0, hipFileInternalError = 5030 };
enum hipFileFileHandleType_t { hipFileHandleTypeOpaqueFD = 1, hipFileHandleTypeUserspaceFS = 3 };

struct [[nodiscard]] hipFileError_t {
  hipFileOpError_t err;
  hipError_t hip_drv_err;
};

struct hipFileDescr_t {
  hipFileFileHandleType_t type;
  union {
    int fd;
    void* hFile;
  } handle;
  const struct hipFileFSOps_t* fs_ops;
};

extern "C" {
hipFileError_t hipFileHandleRegister(hipFileHandle_t* handle, hipFileDescr_t* description);
void hipFileHandleDeregister(hipFileHandle_t handle);
ssize_t hipFileRead(hipFileHandle_t handle, void* buffer, size_t size, hoff_t at,
                    hoff_t buffer_offset);
}

#endif  // TESTS_INTEGRATION_PROGRAMS_DOUBLES_HIPFILE_H_
