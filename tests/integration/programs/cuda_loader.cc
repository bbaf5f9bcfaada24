// The CUDA loader on a double of the driver. The map has the kernels k0 to k199, in one file.
#include <thread>
#include <vector>

#include "doubles/cuda_driver.h"
#include "k.h"
#include "kernel_embed/cuda.h"
#include "tests/support/check.h"

namespace {

using namespace cuda_double;

kernel_embed::cuda::Loader loader(k::kernels());

CUcontext context_of_a_new_thread() {
  kernel_embed::cuda::Loaded loaded;
  std::thread([&loaded] { loaded = loader.get("k0"); }).join();
  CHECK(loaded);
  return loaded.function->context;
}

void gives_a_new_thread_the_device_in_use() {
  CHECK(context_of_a_new_thread() == &contexts[0]);
  contexts[0].active = false;
  contexts[2].active = true;
  CHECK(context_of_a_new_thread() == &contexts[2] && !contexts[0].active && !contexts[1].active);
}

void raises_the_shared_memory_limit() {
  CHECK(loader.get("k1").function->dynamic_shared_limit == kSharedBytes - kFixedSharedBytes);
}

// The table grows several times while others read it.
void serves_many_threads() {
  std::vector<std::thread> threads;
  for (int i = 0; i < 9; ++i) {
    threads.emplace_back([i] {
      cuCtxSetCurrent(&contexts[i % kDevices]);
      for (int call = 0; call < 600; ++call) {
        const std::string name = "k" + std::to_string((call + 20 * i) % 200);
        const auto loaded = loader.get(name);
        CHECK(loaded && loaded.module && loaded.kernel->name() == name);
        CHECK(loaded.function->name == name && loaded.function->context == &contexts[i % kDevices]);
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(loads == kDevices);
}

void survives_unloading_beside_readers() {
  std::thread reader([] {
    cuCtxSetCurrent(&contexts[1]);
    for (int call = 0; call < 3000; ++call) CHECK(loader.get("k7").function);
  });
  cuCtxSetCurrent(&contexts[1]);
  for (int call = 0; call < 300; ++call) CHECK(loader.get("k7") && loader.unload());
  reader.join();
  CHECK(loader.get("k7").function->name == "k7");
}

void starts_only_a_primary_context_again() {
  contexts[1].destroyed = true;
  CHECK(loader.get("k7").function->context == &contexts[1] && !contexts[1].destroyed);
  CUctx_st own = {{false}, {true}};
  cuCtxSetCurrent(&own);
  CHECK(loader.get("k7").error == CUDA_ERROR_CONTEXT_IS_DESTROYED && !contexts[0].active);
}

}  // namespace

int main() {
  gives_a_new_thread_the_device_in_use();
  raises_the_shared_memory_limit();
  serves_many_threads();
  survives_unloading_beside_readers();
  starts_only_a_primary_context_again();
}
