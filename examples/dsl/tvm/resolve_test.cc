#include "tests/support/check.h"
#include "tvm/tvm_kernels.h"

int main() {
  for (const char* device : {"gfx942", "gfx950", "metal"}) {
    const auto shift = tvm_kernels::kernels().resolve("shift_kernel", device);
    CHECK(shift && shift->target() == device);
    CHECK(shift->args()[0].type() == "handle" && shift->args()[1].type() == "handle");
    CHECK(shift->args()[2].type() == "float32" && shift->args()[3].type() == "int32");
    CHECK(shift->launch_tags().size() == 2);
    CHECK(shift->launch_tags()[0] == "blockIdx.x" && shift->launch_tags()[1] == "threadIdx.x");
  }
}
