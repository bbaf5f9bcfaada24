#include "flydsl/flydsl_kernels.h"
#include "tests/support/check.h"

int main() {
  for (const char* device : {"gfx942", "gfx950"}) {
    // FlyDSL appends a number to each kernel's symbol.
    const auto scale = flydsl_kernels::kernels().resolve("scale_0", device);
    CHECK(scale && scale->blob().format() == "hsa" && scale->blob().arch() == device);
    CHECK(scale->args()[0].kind() == "global_buffer" && scale->args()[1].kind() == "global_buffer");
    CHECK(scale->args()[2].offset() == 16 && scale->args()[2].size() == sizeof(float));
    CHECK(scale->args()[3].offset() == 20 && scale->args()[3].kind() == "by_value");
  }
}
