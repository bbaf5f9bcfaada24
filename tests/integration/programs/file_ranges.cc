// Prints where each data entry lies in its side-car.
#include <iostream>

#include "k.h"

int main() {
  for (const kernel_embed::Blob& blob : k::kernels()) {
    if (const auto range = kernel_embed::file_range(blob)) {
      std::cout << blob.key() << " " << range->path << " " << range->offset << " "
                << range->padded_size << "\n";
    }
  }
}
