// A test double for hipFile's header, which no Debian or conda-forge package has.
#ifndef TESTS_INTEGRATION_PROGRAMS_DOUBLES_HIPFILE_H_
#define TESTS_INTEGRATION_PROGRAMS_DOUBLES_HIPFILE_H_

#include <sys/types.h>

enum { hipFileSuccess, hipFileHandleTypeOpaqueFD };

using hipFileHandle_t = int;

struct hipFileError_t {
  int err;
};

struct hipFileDescr_t {
  int type;
  struct {
    int fd;
  } handle;
};

extern "C" {
hipFileError_t hipFileHandleRegister(hipFileHandle_t* handle, hipFileDescr_t* description);
void hipFileHandleDeregister(hipFileHandle_t handle);
ssize_t hipFileRead(hipFileHandle_t handle, void* buffer, size_t size, off_t at,
                    off_t buffer_offset);
}

#endif  // TESTS_INTEGRATION_PROGRAMS_DOUBLES_HIPFILE_H_
