// Prints which file provides the kernel `add` for each device on the command line. The exit status
// is the number of devices that have no such kernel.
#include <iostream>

#include "examples/multi_arch/all_kernels.h"

int main(int argc, char** argv) {
  const kernel_embed::Map& map = all_kernels::kernels();
  int missing = 0;
  for (int i = 1; i < argc; ++i) {
    if (const std::optional<kernel_embed::Kernel> add = map.resolve("add", argv[i])) {
      std::cout << argv[i] << ": " << add->blob().key() << ", " << add->args().size() << " args\n";
    } else {
      std::cout << map.explain("add", argv[i]) << "\n";
      ++missing;
    }
  }
  return missing;
}
