// The loaders and direct reads, for HIP or CUDA. Only compiled.
#ifdef USE_CUDA
#include "kernel_embed/cuda.h"
#include "kernel_embed/cuda_file.h"
namespace gpu = kernel_embed::cuda;
using Error = CUresult;
using Function = CUfunction;
using Buffer = CUdeviceptr;
#else
#include "kernel_embed/hip.h"
#include "kernel_embed/hip_file.h"
namespace gpu = kernel_embed::hip;
using Error = hipError_t;
using Function = hipFunction_t;
using Buffer = void*;
#endif

void report(Error error, const std::string& message);
void launch(Function function, const std::optional<kernel_embed::Kernel>& kernel, unsigned shared);

bool use(const kernel_embed::Map& map, Buffer buffer, std::size_t capacity) {
  static gpu::Loader loader(map);
  if (auto add = loader.get("add")) {
    launch(add.function, add.kernel, add.kernel->dynamic_shared_bytes());
  } else {
    report(add.error, add.message);
  }
  gpu::Loaded narrowed;
  narrowed = loader.get(std::string("add"), "hsa/");
  if (!narrowed) report(narrowed.error, narrowed.message);
  if (auto status = loader.unload(); !status) report(status.error, status.message);

  const gpu::Read read = gpu::read_to_device(*map.find("table.txt"), buffer, capacity);
  if (!read) report(read.error, read.message);
  return read.direct;
}
