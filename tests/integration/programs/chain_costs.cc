// Counts what a compressed map keeps and decompresses, for one blob and then for all.
#include <malloc.h>

#include <cstdio>

#include "k.h"

static int decompressions;

// With the linker's --wrap.
extern "C" std::size_t __real_ZSTD_decompressDCtx(void*, void*, std::size_t, const void*,
                                                  std::size_t);
extern "C" std::size_t __wrap_ZSTD_decompressDCtx(void* context, void* out, std::size_t capacity,
                                                  const void* frame, std::size_t size) {
  ++decompressions;
  return __real_ZSTD_decompressDCtx(context, out, capacity, frame, size);
}

int main(int, char** argv) {
  const auto heap = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  const std::size_t before = heap();
  if (!k::kernels().find(argv[1])->data()) return 1;
  const std::size_t kept = heap() - before;
  const int for_one = decompressions;
  for (std::size_t i = k::kernels().size(); i--;) {
    if (!k::kernels()[i].data()) return 1;
  }
  std::printf("%zu %d %d\n", kept, for_one, decompressions);
}
