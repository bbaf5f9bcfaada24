// Checks that start-up and lookups leave the payload's pages unmapped.
#include <fcntl.h>
#include <unistd.h>

#include "k.h"
#include "tests/support/check.h"

static bool is_mapped(const char* address) {
  static const int pagemap = open("/proc/self/pagemap", O_RDONLY);
  std::uint64_t page = 0;
  CHECK(pread(pagemap, &page, 8, reinterpret_cast<std::uintptr_t>(address) / 4096 * 8) == 8);
  return page >> 63;
}

int main() {
  const kernel_embed::Map& map = k::kernels();
  CHECK(map.size() == 1000 && map.find("in/500")->kernels()[0].name() == "add");
  // The kernel maps up to 2 MiB around a fault, so the ends may come along with their neighbours.
  for (std::size_t i = 300; i < 700; ++i) CHECK(!is_mapped(map[i].data()));
  CHECK(map[500].data()[1] == 'E' && is_mapped(map[500].data()));
}
