// Loads a kernel out of AITER's map, and through the loader if MAP is defined. Prints whether the
// bytes that the map gave are in the program.
//
// usage: hip_aiter_map [COMMAND], where COMMAND runs first and may change the program's files.
#include AITER_EMBEDDED_HSA_HEADER

#include <dlfcn.h>
#include <hip/hip_runtime_api.h>

#include <thread>

#include "tests/support/check.h"

#ifdef MAP
#include "kernel_embed/hip.h"
#endif

std::string_view find() { return AITER_EMBEDDED_HSA_MAP.find(std::string("hsa/k/a.co"))->second; }

int main(int argc, char** argv) {
  if (argc > 1) CHECK(std::system(argv[1]) == 0);
#ifdef MAP
  CHECK(kernel_embed::hip::Loader(MAP::kernels()).get("saxpy", "hsa/k/a"));
#endif
  std::string_view theirs;
  std::thread other([&theirs] { theirs = find(); });
  const std::string_view bytes = find();
  other.join();
  CHECK(theirs.data() == bytes.data() && find().data() == bytes.data());
  CHECK(reinterpret_cast<std::uintptr_t>(bytes.data()) % 4096 == 0 && !bytes.data()[bytes.size()]);

  for (const auto& [key, image] : AITER_EMBEDDED_HSA_MAP) {
    hipModule_t module = nullptr;
    hipFunction_t function = nullptr;
    CHECK(hipModuleLoadData(&module, image.data()) == hipSuccess);
    CHECK(hipModuleGetFunction(&function, module, "saxpy") == hipSuccess);
  }
  Dl_info place;
  std::puts(dladdr(bytes.data(), &place) ? "in the program" : "elsewhere");
}
