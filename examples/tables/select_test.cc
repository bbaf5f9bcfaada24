#include <iostream>

#include "examples/tables/ops.h"

std::optional<kernel_embed::Kernel> choose(std::string_view arch, std::string_view op, int count) {
  for (const ops::Row& row : ops::rows()) {
    if (row.arch == arch && row.op == op && count <= row.max_count) return row.kernel();
  }
  return std::nullopt;
}

int main() {
  const auto kernel = choose("gfx950", "add", 2'000'000);
  if (!kernel || choose("gfx942", "add", 2'000'000)) return 1;
  std::cout << kernel->name() << " in " << kernel->blob().key() << "\n";
  return kernel->blob().key() == "hsa/gfx950/add.co" ? 0 : 1;
}
