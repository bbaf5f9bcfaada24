// Reads the entry "table" to the device, and prints how that went. The doubles of hipFile and
// cuFile write to host memory, so that stands in for the device's.
#include "k.h"
#include "tests/support/check.h"

#ifdef ON_HIP
#include "kernel_embed/hip_file.h"
namespace api = kernel_embed::hip;
using Address = void*;

char* two_pages() {
  void* memory = nullptr;
  CHECK(hipHostMalloc(&memory, 8192, 0) == hipSuccess);
  return static_cast<char*>(memory);
}
#else
#include "kernel_embed/cuda_file.h"
namespace api = kernel_embed::cuda;
using Address = CUdeviceptr;

char* two_pages() { return static_cast<char*>(std::aligned_alloc(4096, 8192)); }
#endif

int main() {
  char* const memory = two_pages();
  const kernel_embed::Blob table = *k::kernels().find("table");
  const auto read_to = [&table](char* to, std::size_t capacity) {
    return api::read_to_device(table, reinterpret_cast<Address>(to), capacity);
  };
  CHECK(read_to(memory, 9).error == api::Driver::kBadArgument);
  CHECK(!read_to(memory + 1, 8191).direct && !read_to(memory, 4095).direct);
  const api::Read read = read_to(memory + 4096, 4096);
  if (read) {
    std::printf("%s %.10s\n", read.direct ? "direct" : "copied", memory + 4096);
  } else {
    std::puts(read.message.c_str());
  }
}
