// Reads a table from a side-car into device memory, and checks what arrived.
#include "examples/cuda/context.h"
#include "examples/cuda/tables.h"
#include "kernel_embed/cuda_file.h"

int main() {
  use_first_device();
  const kernel_embed::Blob table = *tables::kernels().find("squares.txt");
  const std::size_t capacity = (table.size() + 4095) / 4096 * 4096;
  CUdeviceptr buffer = 0;
  check(cuMemAlloc(&buffer, capacity));

  const kernel_embed::cuda::Read read = kernel_embed::cuda::read_to_device(table, buffer, capacity);
  if (!read) {
    std::printf("%s\n", read.message.c_str());
    return 1;
  }
  std::string arrived(table.size(), 0);
  check(cuMemcpyDtoH(arrived.data(), buffer, arrived.size()));
  const bool right = arrived == table.bytes();
  std::printf("%zu bytes, by %s: %s\n", table.size(), read.direct ? "cuFile" : "a copy",
              right ? "correct" : "WRONG");
  return !right;
}
