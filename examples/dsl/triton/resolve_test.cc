#include "tests/support/check.h"
#include "triton/triton_kernels.h"

int main() {
  for (const std::string device : {"gfx942", "gfx950", "sm_90"}) {
    const auto add = triton_kernels::kernels().resolve("add", device);
    // Triton appends two scratch pointers to the kernel's own four arguments.
    CHECK(add && add->args().size() >= 6);
    CHECK(add->args()[3].offset() == 24 && add->args()[3].size() == 4);
    CHECK(add->args()[5].offset() == 40 && add->args()[5].size() == 8);
    CHECK(add->workgroup_size()[0] == 4 * add->wavefront_size());
  }
}
