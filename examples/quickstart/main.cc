#include <iostream>

#include "examples/quickstart/vector_ops.h"

int main() {
  for (const kernel_embed::Blob& blob : vector_ops::kernels()) {
    for (const kernel_embed::Kernel& kernel : blob.kernels()) {
      std::cout << blob.key() << "  " << blob.arch() << "  " << kernel.name() << "\n";
    }
  }
}
