// The controls of hip_double.cc.
#ifndef TESTS_INTEGRATION_PROGRAMS_HIP_DOUBLE_H_
#define TESTS_INTEGRATION_PROGRAMS_HIP_DOUBLE_H_

#include <atomic>

namespace hip_double {

// Devices 0 and 1 are gfx950, 2 is gfx942, 3 is gfx90a, and no other exists.
extern thread_local int device;
extern std::atomic<int> loads, unloads;
extern std::atomic<bool> out_of_memory;

}  // namespace hip_double

#endif  // TESTS_INTEGRATION_PROGRAMS_HIP_DOUBLE_H_
