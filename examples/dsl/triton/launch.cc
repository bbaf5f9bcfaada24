// Runs the Triton kernel on an sm_90 device, with no Python in the process.
#include <numeric>

#include "examples/cuda/context.h"
#include "kernel_embed/cuda.h"
#include "triton/triton_kernels.h"

int main() {
  use_first_device();
  kernel_embed::cuda::Loader loader(triton_kernels::kernels());
  const kernel_embed::cuda::Loaded add = loader.get("add");
  if (!add) {
    std::printf("%s\n", add.message.c_str());
    return 1;
  }

  constexpr int kTile = 256;  // As in compile.py.
  int count = 1000;
  std::vector<float> values(count), expected(count);
  std::iota(values.begin(), values.end(), 0.0f);
  for (int i = 0; i < count; ++i) expected[i] = 2.0f * i;
  CUdeviceptr a = upload(values), b = upload(values), total = upload(values), no_scratch = 0;
  void* args[] = {&a, &b, &total, &count, &no_scratch, &no_scratch};
  check(cuLaunchKernel(add.function, (count + kTile - 1) / kTile, 1, 1,
                       add.kernel->workgroup_size()[0], 1, 1, add.kernel->dynamic_shared_bytes(),
                       nullptr, args, nullptr));
  const bool right = download(total, count) == expected;
  std::printf("add (%s): %s\n", add.kernel->target().data(), right ? "correct" : "WRONG");
  return !right;
}
