#include "tests/support/check.h"
#include "wave/wave_kernels.h"

int main() {
  for (const char* device : {"gfx942", "gfx950"}) {
    const auto dots = wave_kernels::kernels().resolve("dots", device);
    CHECK(dots && dots->blob().arch() == device);
    for (unsigned i = 0; i < 3; ++i) {
      CHECK(dots->args()[i].kind() == "global_buffer" && dots->args()[i].offset() == 8 * i);
    }
    // Wave's launch information: two waves of 64 by two, and shared memory that is all static.
    CHECK((dots->workgroup_size() == std::array<std::uint32_t, 3>{128, 2, 1}));
    CHECK(dots->shared_bytes() == 2560 && dots->dynamic_shared_bytes() == 0);
  }
}
