// Launches an embedded cubin, PTX and fatbin, and checks what they compute.
#include <numeric>

#include "examples/cuda/context.h"
#include "examples/cuda/saxpy.h"
#include "kernel_embed/cuda.h"

int main() {
  use_first_device();
  kernel_embed::cuda::Loader loader(saxpy::kernels());
  int count = 1000, failures = 0;
  float a = 2;
  std::vector<float> values(count), expected(count);
  std::iota(values.begin(), values.end(), 0.0f);
  for (int i = 0; i < count; ++i) expected[i] = 3.0f * i;

  for (const char* name : {"saxpy_cubin", "saxpy_ptx", "saxpy_fatbin"}) {
    const kernel_embed::cuda::Loaded loaded = loader.get(name);
    if (!loaded) {
      std::printf("%s\n", loaded.message.c_str());
      ++failures;
      continue;
    }
    CUdeviceptr x = upload(values), y = upload(values);
    void* args[] = {&count, &a, &x, &y};
    const unsigned block = loaded.kernel->max_workgroup_size();
    check(cuLaunchKernel(loaded.function, (count + block - 1) / block, 1, 1, block, 1, 1, 0,
                         nullptr, args, nullptr));
    const bool right = download(y, count) == expected;
    std::printf("%s (%s): %s\n", name, loaded.kernel->target().data(), right ? "correct" : "WRONG");
    failures += !right;
  }
  return failures;
}
