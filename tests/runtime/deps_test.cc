#include <vector>

#include "examples/quickstart/vector_ops.h"
#include "tests/support/check.h"

const kernel_embed::Map& map_through_a_library();

int main() {
  const kernel_embed::Map& map = map_through_a_library();
  std::vector<std::string_view> keys;
  for (const kernel_embed::Blob& blob : map) keys.push_back(blob.key());
  const std::vector<std::string_view> expected = {
      "add.cubin",         "add.metal",           "add.ptx",
      "add.spv",           "hsa/gfx942/add.co",   "hsa/gfx942/scale.co",
      "hsa/gfx950/add.co", "hsa/gfx950/scale.co", "table.txt"};
  CHECK(keys == expected);

  // The bytes are the dep's own, and the diamond causes no tie.
  CHECK(map.find(keys[4])->data() == vector_ops::kernels().find(keys[4])->data());
  CHECK(map.resolve("add", "gfx942")->blob().key() == keys[4]);
  CHECK(map.resolve("add", "sm_90")->blob().key() == "add.cubin");
  CHECK(map.find("table.txt")->bytes() == "1 4 9 16\n");
  CHECK(map.find("table.txt")->format() == "data" && map.find("table.txt")->kernels().empty());
}
