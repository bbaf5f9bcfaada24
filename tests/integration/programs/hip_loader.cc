// The HIP loader and hip_file.h, on test doubles.
#include <thread>
#include <vector>

#include "hip_double.h"
#include "k.h"
#include "kernel_embed/hip_file.h"
#include "tests/support/check.h"

namespace {

kernel_embed::hip::Loader loader(k::kernels());

bool says(const kernel_embed::hip::Loaded& loaded, const char* text) {
  return !loaded && !loaded.function && loaded.message.find(text) != std::string::npos;
}

void gives_errors_as_values() {
  kernel_embed::set_sidecar_directory(k::kernels(), "/absent");
  CHECK(says(loader.get("scale"), "/absent/k.kpack: is missing"));
  kernel_embed::set_sidecar_directory(k::kernels(), "");

  hip_double::out_of_memory = true;
  CHECK(loader.get("scale").error == hipErrorOutOfMemory);
  CHECK(says(loader.get("scale"), "loading hsa/gfx950/scale.co: words of the driver"));
  hip_double::out_of_memory = false;

  CHECK(says(loader.get("nope"), "no kernel is named"));
  hip_double::device = 3;
  CHECK(loader.get("scale").error == hipErrorNoBinaryForGpu);
  hip_double::device = 4;
  CHECK(loader.get("scale").error == hipErrorNoDevice);
  CHECK(hip_double::loads == 0);
}

void loads_once_per_device() {
  std::vector<std::thread> threads;
  for (int i = 0; i < 12; ++i) {
    threads.emplace_back([i] {
      hip_double::device = i % 3;
      for (const char* prefix : {"", "hsa/", ""}) {
        const auto scale = loader.get("scale", prefix);
        CHECK(scale && std::string_view(reinterpret_cast<const char*>(scale.function)) == "scale");
        CHECK(scale.kernel->target() == (i % 3 == 2 ? "gfx942" : "gfx950"));
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(hip_double::loads == 3);
}

void needs_a_prefix_for_a_tie() {
  hip_double::device = 2;
  CHECK(says(loader.get("add"), "MI308/gfx942/add.co (gfx942): ties"));
  CHECK(loader.get("add", "MI308/").kernel->blob().key() == "MI308/gfx942/add.co");
  CHECK(loader.unload() && hip_double::unloads == 2);
  CHECK(loader.get("scale") && hip_double::loads == 5);
}

void reads_data_to_the_device() {
  alignas(4096) static char memory[8192];
  const kernel_embed::Blob table = *k::kernels().find("table");
  CHECK(kernel_embed::hip::read_to_device(table, memory, 9).error == hipErrorInvalidValue);
  const auto misaligned = kernel_embed::hip::read_to_device(table, memory + 4097, 4095);
  CHECK(misaligned && !misaligned.direct && table.bytes() == memory + 4097);
  const auto read = kernel_embed::hip::read_to_device(table, memory, 4096);
  CHECK(read && table.bytes() == memory);
  std::puts(read.direct ? "direct" : "copied");
}

}  // namespace

int main() {
  gives_errors_as_values();
  loads_once_per_device();
  needs_a_prefix_for_a_tie();
  reads_data_to_the_device();
}
