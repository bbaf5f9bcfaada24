#include <iostream>

#include "everything.h"

int main() {
  for (const kernel_embed::Blob& blob : everything::kernels()) {
    std::cout << blob.key() << "  " << blob.arch() << "  " << blob.size() << "\n";
  }
}
