// Loads each file of a pack on each device. Prints a line of tab-separated fields for each pair:
// the device, the key, HIP's own error code, the loader's, and the loader's message.
//
// usage: hip_verdicts PACK [--loader-only]
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "kernel_embed/hip.h"
#include "kernel_embed/pack.h"
#include "tests/support/check.h"

namespace {

hipError_t ask_hip(const kernel_embed::Blob& blob) {
  hipModule_t module = nullptr;
  const hipError_t error = hipModuleLoadData(&module, blob.data());
  return error == hipSuccess ? hipModuleUnload(module) : error;
}

kernel_embed::hip::Loaded ask_loader(const kernel_embed::Map& map, const kernel_embed::Blob& blob) {
  kernel_embed::hip::Loader loader(map);
  kernel_embed::hip::Loaded loaded;
  CHECK(!blob.kernels().empty());
  for (const kernel_embed::Kernel kernel : blob.kernels()) {
    if (loaded) loaded = loader.get(kernel.name(), blob.key());
  }
  CHECK(loader.unload());
  return loaded;
}

}  // namespace

int main(int argc, char** argv) {
  const int file = open(argv[1], O_RDONLY);
  const std::size_t size = lseek(file, 0, SEEK_END);
  const kernel_embed::Pack pack(mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0), size);
  CHECK(!pack.error());
  for (int device = 0; hipSetDevice(device) == hipSuccess; ++device) {
    std::string arch;
    CHECK(kernel_embed::hip::Driver::arch(arch) == hipSuccess);
    for (const kernel_embed::Blob blob : pack.map()) {
      const int own = argc > 2 ? -1 : ask_hip(blob);
      kernel_embed::hip::Loaded loaded = ask_loader(pack.map(), blob);
      std::replace(loaded.message.begin(), loaded.message.end(), '\n', ' ');
      std::printf("%s\t%s\t%d\t%d\t%s\n", arch.c_str(), blob.key().data(), own, loaded.error,
                  loaded.message.c_str());
    }
  }
}
