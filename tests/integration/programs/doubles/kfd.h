// What a test program sees of kfd.cc, the double of AMD's kernel driver.
#ifndef TESTS_INTEGRATION_PROGRAMS_DOUBLES_KFD_H_
#define TESTS_INTEGRATION_PROGRAMS_DOUBLES_KFD_H_

#include <cstdint>

namespace kfd_double {

// A kernel dispatch packet, as the HSA specification lays it out.
struct Packet {
  std::uint16_t header, dimensions;
  std::uint16_t workgroup[3], reserved;
  std::uint32_t grid[3];  // In work items.
  std::uint32_t private_bytes, shared_bytes;
  const void* kernel_descriptor;
  const void* arguments;
  std::uint64_t also_reserved;
  std::int64_t* completion_signal;
};

struct Dispatch {
  Packet packet;
  // A copy of their start, since HIP uses that memory again.
  unsigned char arguments[256];
};

// The launch that reached a device last. Synchronise with that device first.
Dispatch last_dispatch();

}  // namespace kfd_double

#endif  // TESTS_INTEGRATION_PROGRAMS_DOUBLES_KFD_H_
