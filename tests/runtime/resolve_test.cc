#include "examples/multi_arch/all_kernels.h"
#include "tests/support/check.h"

int main() {
  const kernel_embed::Map& map = all_kernels::kernels();

  const auto amd = map.resolve("scale", "gfx950:sramecc+:xnack-");
  CHECK(amd && amd->blob().key() == "hsa/gfx950/scale.co" && amd->blob().format() == "hsa");
  CHECK(amd->args()[0].kind() == "global_buffer" && !amd->args()[0].hidden());
  CHECK(amd->args()[2].offset() == 12 && amd->args()[2].size() == 4 && amd->args_size() >= 16);
  CHECK(amd->max_workgroup_size() == 1024 && amd->wavefront_size() == 64);
  CHECK(amd->vector_registers() > 0 && amd->scalar_registers() > 0);

  // An alias finds the kernel, which still gives the symbol that the driver knows.
  const auto cubin = map.resolve("add", "sm_90");
  CHECK(cubin && cubin->name() == "_Z3addPKfS0_Pfj" && cubin->aliases()[0] == "add");
  CHECK(cubin->blob().format() == "cubin" && cubin->blob().arch() == "sm_90");
  CHECK(cubin->args().size() == 4 && cubin->args()[3].offset() == 24 && cubin->args_size() == 28);
  CHECK(map.resolve("_Z3addPKfS0_Pfj", "sm_120")->blob().key() == "add.ptx");
  CHECK(map.resolve("add", "sm_90", "add.p")->target() == "compute_80");

  const auto vulkan = map.resolve("main", "vulkan");
  CHECK(vulkan && vulkan->workgroup_size()[0] == 64 && vulkan->args()[2].binding() == 2);
  CHECK(vulkan->blob().arch().empty() && vulkan->blob().archs().empty());
  CHECK(map.resolve("add", "metal")->args()[2].name() == "sum");

  CHECK(!map.resolve("add", "sm_75") && !map.resolve("add", "") && !map.resolve("ad", "metal"));
  CHECK(map.explain("nope", "metal") == "no kernel is named 'nope'");
  CHECK(map.explain("scael", "metal") == "no kernel is named 'scael'; the nearest is 'scale'");
  CHECK(map.explain("scale", "gfx90a") ==
        "'scale' on 'gfx90a' has no code that runs there:\n"
        "  hsa/gfx942/scale.co (gfx942): built for another processor\n"
        "  hsa/gfx950/scale.co (gfx950): built for another processor");
}
