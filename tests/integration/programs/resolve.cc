// Prints the target that resolves for NAME DEVICE PREFIX, or an empty line, and then the
// explanation.
#include <cstdio>

#include "k.h"

int main(int, char** argv) {
  const auto kernel = k::kernels().resolve(argv[1], argv[2], argv[3]);
  std::printf("%s\n%s\n", kernel ? kernel->target().data() : "",
              k::kernels().explain(argv[1], argv[2], argv[3]).c_str());
}
