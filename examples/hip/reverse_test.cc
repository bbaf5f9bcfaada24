#include "examples/hip/hip_kernels.h"
#include "examples/hip/tile.h"
#include "tests/support/check.h"

int main() {
  for (const std::string arch : {"gfx942", "gfx950"}) {
    const auto kernel = hip_kernels::kernels().resolve("reverse", arch + ":sramecc+:xnack-");
    CHECK(kernel);
    CHECK(kernel->blob().key() == "reverse/" + arch + "/reverse.hsaco");
    CHECK(kernel->args()[1].kind() == "global_buffer" && kernel->args()[1].offset() == 8);
    CHECK(kernel->max_workgroup_size() == kTile);
    CHECK(kernel->shared_bytes() == kTile * sizeof(float));
  }
}
