// Loads the kernel `add` for each device on the command line. The exit status is the number of
// devices whose kernel is not installed.
#include <iostream>

#include "examples/multi_arch/shipped.h"

int main(int argc, char** argv) {
  int missing = 0;
  for (int i = 1; i < argc; ++i) {
    const std::optional<kernel_embed::Kernel> add = shipped::kernels().resolve("add", argv[i]);
    const bool loaded = add && add->blob().data();
    std::cout << argv[i] << ": ";
    if (loaded) {
      std::cout << add->blob().size() << " bytes\n";
    } else {
      std::cout << (add ? add->blob().error() : shipped::kernels().explain("add", argv[i])) << "\n";
    }
    missing += !loaded;
  }
  return missing;
}
